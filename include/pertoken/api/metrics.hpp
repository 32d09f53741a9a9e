// Counters, gauges, histograms and decisions. They are always on. The classes are copyable handles with no destructor,
// so they suit globals; making one takes a lock.
#pragma once

#include <pertoken/abi/metrics.h>

#include <initializer_list>
#include <pertoken/api/base.hpp>
#include <pertoken/api/histogram_shortcut.hpp>
#include <pertoken/api/snapshots.hpp>

namespace pertoken {

/// Write it in the call: Counter{"reads", {.help = "Reads.", .labels = {{"disk", name}}}}.
struct MetricOptions {
    detail::CString help = {};
    detail::CString unit = {};  ///< such as "bytes". Prometheus gets "ns" in seconds
    Labels labels = {};
    std::initializer_list<uint64_t> bounds = {};  ///< a histogram's, ascending and upper-inclusive
};

namespace detail {

template <class Handle, pertoken_status (*add_to_registry)(const pertoken_metric_spec*, Handle*)>
class Instrument {
public:
    /// One with no name, which works but is not exported.
    Instrument() noexcept : Instrument(CString{}) {}
    /// The same name and labels give the same series.
    explicit Instrument(CString name, const MetricOptions& options = {}) noexcept {
        const LabelArray labels{options.labels};
        const pertoken_metric_spec spec{sizeof spec,  name.text,    options.help.text,      options.unit.text,
                                        labels.items, labels.count, options.bounds.begin(), options.bounds.size()};
        Handle handle{};
        status_ = static_cast<Status>(add_to_registry(&spec, &handle));
        handle_ = handle;
    }
    explicit Instrument(Handle handle) noexcept : handle_(handle) {}

    /// Whether registering worked. If not, this records nothing, and the loss is counted.
    Status status() const noexcept { return status_; }
    Handle handle() const noexcept { return handle_; }

private:
    Handle handle_{};
    Status status_ = Status::ok;
};

}  // namespace detail

/// A 64-bit total that only rises.
class Counter : public detail::Instrument<pertoken_counter, pertoken_counter_register> {
public:
    using Instrument::Instrument;

    /// An inline store to memory that only this thread writes.
    void add(uint64_t amount) const noexcept { detail::slot_add(handle().id, amount); }
    void inc() const noexcept { add(1); }

    /// What all threads have added since the last reset().
    uint64_t value() const noexcept { return pertoken_counter_value(handle()); }
    /// Changes what value() returns, and never what snapshots and exporters see.
    void reset() const noexcept { pertoken_counter_reset(handle()); }
};

/// One double that all threads share.
class Gauge : public detail::Instrument<pertoken_gauge, pertoken_gauge_register> {
public:
    using Instrument::Instrument;

    /// A change is one atomic exchange.
    void set(double value) const noexcept { pertoken_gauge_set(handle(), value); }
    void add(double amount) const noexcept { pertoken_gauge_add(handle(), amount); }
    double value() const noexcept { return pertoken_gauge_value(handle()); }
};

/// The distribution of 64-bit values.
class Histogram : public detail::Instrument<pertoken_histogram, pertoken_histogram_register> {
public:
    using Instrument::Instrument;

    /// A few stores, mostly inline, to memory that only this thread writes.
    void record(uint64_t value) const noexcept {
        if (__builtin_expect(!detail::record_by_shortcut(handle(), value), 0))
            pertoken_histogram_record(handle(), value);
    }

    /// All that any thread has recorded. It allocates, and stops no thread that records.
    HistogramSnapshot snapshot() const noexcept {
        return Metric{detail::SnapshotReference{pertoken_histogram_snapshot(handle())}, 0}.histogram();
    }
};

/// Records the nanoseconds that a scope takes, in a histogram or on top of a counter. Give that the unit "ns".
class Stopwatch {
public:
    explicit Stopwatch(const Histogram& histogram) noexcept : histogram_(histogram.handle()) {}
    explicit Stopwatch(const Counter& counter) noexcept : counter_(counter.handle()) {}
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;
    ~Stopwatch() { stop(); }

    /// Records now and not at the scope's end, and returns the nanoseconds. A second call records nothing more.
    uint64_t stop() noexcept {
        if (running_) {
            running_ = false;
            elapsed_ns_ = pertoken_histogram_record_since(histogram_, start_);
            if (counter_.id != 0) detail::slot_add(counter_.id, elapsed_ns_);
        }
        return elapsed_ns_;
    }

private:
    pertoken_histogram histogram_{};
    pertoken_counter counter_{};
    bool running_ = true;
    uint64_t elapsed_ns_ = 0;
    Ticks start_ = now();
};

/// Records that a compiler's or autotuner's `pass` chose `choice` for `subject`. It takes a lock. The first 4096 of a
/// process are kept, and later ones are counted as lost.
inline Status record_decision(detail::CString pass, detail::CString subject, detail::CString choice) noexcept {
    return static_cast<Status>(pertoken_decision_record(pass.text, subject.text, choice.text, nullptr));
}
inline Status record_decision(detail::CString pass, detail::CString subject, detail::CString choice,
                              double score) noexcept {
    return static_cast<Status>(pertoken_decision_record(pass.text, subject.text, choice.text, &score));
}

}  // namespace pertoken
