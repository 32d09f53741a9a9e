// prometheus-cpp, HdrHistogram_c, and a read tracker as engines write it by hand.
#include <hdr/hdr_histogram.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "core/metrics/reads.hpp"
#include "harness.hpp"

namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

void prometheus_counter(State& state) {
    static prometheus::Registry registry;
    static prometheus::Counter& counter = prometheus::BuildCounter().Name("calls").Register(registry).Add({});
    bench::repeat(state, [&resolved = counter](uint32_t) { resolved.Increment(); });
}

void prometheus_histogram(State& state) {
    static prometheus::Histogram histogram{
        prometheus::Histogram::BucketBoundaries(bench::bounds.begin(), bench::bounds.end())};
    bench::repeat(state,
                  [&resolved = histogram](uint32_t i) { resolved.Observe(static_cast<double>(bench::latency(i))); });
}

void prometheus_scrape(State& state) {
    static const std::unique_ptr<prometheus::Registry> registry = [] {
        auto made = std::make_unique<prometheus::Registry>();
        auto& family = prometheus::BuildCounter().Name("requests_total").Register(*made);
        for (int i = 0; i < bench::scraped_series; ++i) {
            family.Add({{"id", std::to_string(i)}}).Increment(static_cast<double>(bench::latency(i)));
        }
        return made;
    }();
    bench::repeat(state, [](uint32_t) { DoNotOptimize(prometheus::TextSerializer{}.Serialize(registry->Collect())); });
}

void hdr_atomic(State& state) {
    // Two significant figures is the same 1% as ours.
    static hdr_histogram* const histogram = [] {
        hdr_histogram* made = nullptr;
        hdr_init(1, INT64_MAX, 2, &made);
        return made;
    }();
    bench::repeat(state, [resolved = histogram](uint32_t i) {
        hdr_record_value_atomic(resolved, static_cast<int64_t>(bench::latency(i)));
    });
}

/// The same contract as ours: copyable tickets that keep the table alive and share a flag.
class MutexTracker {
    struct Table {
        std::mutex mutex;
        std::vector<ptk::ReadCell> cells{bench::layers * 3 * 3};
    };

public:
    struct Ticket {
        template <class Read>
        void measure(Read read) const {
            const auto begin = std::chrono::steady_clock::now();
            const uint64_t got = read();
            const uint64_t ns = std::chrono::nanoseconds{std::chrono::steady_clock::now() - begin}.count();
            const std::lock_guard lock{table->mutex};
            if (done->load(std::memory_order_relaxed)) return;
            table->cells[cell] += {0, 0, got == bytes, got != bytes, got, ns, ns};
            done->store(true, std::memory_order_release);
        }

        std::shared_ptr<Table> table;
        std::shared_ptr<std::atomic<bool>> done;
        size_t cell;
        uint64_t bytes;
    };

    Ticket ticket(size_t layer, size_t kind, size_t source, uint64_t bytes) const {
        Ticket made{table_, std::make_shared<std::atomic<bool>>(), (layer * 3 + kind) * 3 + source, bytes};
        const std::lock_guard lock{table_->mutex};
        table_->cells.at(made.cell) += {1, bytes};
        return made;
    }

private:
    std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

const MutexTracker tracker;

void mutex_ticket(State& state) {
    bench::repeat(state, [](uint32_t i) {
        const MutexTracker::Ticket ticket = tracker.ticket(i % bench::layers, 1, 1, bench::read_bytes);
        ticket.measure([] { return bench::read_bytes; });
        DoNotOptimize(ticket.done->load(std::memory_order_acquire));
    });
}

ONE_AND_TWO_THREADS(prometheus_counter);
ONE_AND_TWO_THREADS(hdr_atomic);
ONE_AND_TWO_THREADS(mutex_ticket);
ONE_THREAD(prometheus_histogram);
ONE_THREAD(prometheus_scrape);

}  // namespace
