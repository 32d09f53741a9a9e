// pertoken's cases, through the shared library and with its segment in shared memory.
#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <pertoken/pertoken.hpp>
#include <string>

#include "core/metrics/metric_reader.hpp"
#include "core/metrics/prometheus.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"
#include "harness.hpp"

namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

const pertoken::Counter counter{"calls"};
const pertoken::Gauge gauge{"level"};
const pertoken::Histogram histogram{"latency"};
const pertoken::Histogram bounded = std::apply(
    [](auto... bounds) {
        return pertoken::Histogram{"bounded", {.bounds = {bounds...}}};
    },
    bench::bounds);
const pertoken::ReadTracker tracker{"experts", bench::layers};

void empty_loop(State& state) {
    bench::repeat(state, [](uint32_t) {});
}

void bare_increment(State& state) {
    static uint64_t total = 0;
    DoNotOptimize(&total);
    bench::repeat(state, [](uint32_t) { ++total; });
}

void two_clock_reads(State& state) {
    const ptk::ClockSource source = ptk::platform::best_clock();
    bench::repeat(state, [source](uint32_t) {
        DoNotOptimize(ptk::read_ticks(source));
        DoNotOptimize(ptk::read_ticks(source));
    });
}

void counter_inline(State& state) {
    bench::repeat(state, [](uint32_t) { counter.inc(); });
}

void counter_c_abi(State& state) {
    bench::repeat(state, [](uint32_t) { pertoken_counter_add(counter.handle(), 1); });
}

void gauge_set(State& state) {
    bench::repeat(state, [](uint32_t i) { gauge.set(i); });
}

void histogram_record(State& state) {
    bench::repeat(state, [](uint32_t i) { histogram.record(bench::latency(i)); });
}

void histogram_with_bounds(State& state) {
    bench::repeat(state, [](uint32_t i) { bounded.record(bench::latency(i)); });
}

void span(State& state) {
    pertoken::set_enabled(true);
    bench::repeat(state, [](uint32_t) { PERTOKEN_SPAN(encode, "span"); });
}

void lap(State& state) {
    pertoken::set_enabled(true);
    pertoken::Span open{PERTOKEN_SITE(encode, "first")};
    bench::repeat(state, [&](uint32_t) { open.lap(PERTOKEN_SITE(encode, "next")); });
}

void span_off(State& state) {
    pertoken::set_enabled(false);
    bench::repeat(state, [](uint32_t) { PERTOKEN_SPAN(encode, "off"); });
}

void step(State& state) {
    pertoken::set_enabled(true);
    bench::repeat(state, [](uint32_t) { const pertoken::Step one{pertoken::Phase::decode}; });
}

void read_one(uint32_t i) {
    const pertoken::Ticket ticket =
        tracker.ticket(i % bench::layers, 1, pertoken::ReadSource::demand, bench::read_bytes);
    ticket.measure([] { return bench::read_bytes; });
    DoNotOptimize(ticket.done());
}

void ticket(State& state) {
    pertoken::set_enabled(false);
    bench::repeat(state, [](uint32_t i) { read_one(i); });
}

void ticket_with_events(State& state) {
    pertoken::set_enabled(true);
    bench::repeat(state, [](uint32_t i) { read_one(i); });
}

/// This process's segment, as a sidecar maps it.
std::span<const std::byte> map_segment() {
    const std::filesystem::directory_iterator file{ptk::platform::segment_folder()};
    const void* memory =
        mmap(nullptr, file->file_size(), PROT_READ, MAP_SHARED, open(file->path().c_str(), O_RDONLY), 0);
    return {static_cast<const std::byte*>(memory), file->file_size()};
}

/// From the segment to the text, by a reader that has seen these series before.
void scrape(State& state) {
    static const std::span<const std::byte> segment = map_segment();
    static ptk::MetricReader reader;
    if (reader.metrics().series().empty()) {
        for (int i = 0; i < bench::scraped_series; ++i) {
            pertoken::Counter{"requests", {.labels = {{"id", std::to_string(i)}}}}.add(bench::latency(i));
        }
        const auto& header = *reinterpret_cast<const ptk::SegmentHeader*>(segment.data());
        reader.define(segment.subspan(header.table_offset, header.table_bytes));
    }
    ptk::PrometheusWriter writer;
    ptk::Text text;
    bench::repeat(state, [&](uint32_t) {
        ptk::SegmentTotals totals;
        if (!totals.locate(segment)) state.SkipWithError("the segment is corrupt");
        text.clear();
        writer.add(reader.update(totals));
        writer.finish(text);
    });
}

ONE_THREAD(empty_loop);
ONE_THREAD(bare_increment);
ONE_THREAD(two_clock_reads);
ONE_AND_TWO_THREADS(counter_inline);
ONE_THREAD(counter_c_abi);
ONE_THREAD(gauge_set);
ONE_AND_TWO_THREADS(histogram_record);
ONE_THREAD(histogram_with_bounds);
ONE_THREAD(span);
ONE_THREAD(lap);
ONE_THREAD(span_off);
ONE_THREAD(step);
ONE_AND_TWO_THREADS(ticket);
ONE_THREAD(ticket_with_events);
ONE_THREAD(scrape);

}  // namespace
