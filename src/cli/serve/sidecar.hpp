// What `pertoken serve` knows. One thread polls, and any may collect.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/serve/recording_folder.hpp"
#include "core/metrics/prometheus.hpp"
#include "output/monitoring/otlp.hpp"
#include "output/monitoring/series.hpp"
#include "trace/live/watching/watcher.hpp"

namespace ptk {

struct SidecarOptions {
    int64_t keep_dead_ns = 300'000'000'000;
    /// The name of engines that have none of their own, in place of their program's.
    std::string service;
    /// The flight recorder is off while this is 0.
    int64_t slow_step_ns = 0;
    /// 0 means as `slow_step_ns`.
    int64_t late_token_ns = 0;
    std::string recordings;
    int64_t disk_budget_bytes = 1'000'000'000;
};

/// The metrics of an engine, or of the sidecar itself.
struct MetricSource {
    const EngineName* engine;  ///< null for the sidecar
    std::string service;
    std::span<const TimedSet> sets;
};

/// What has come of the pushes. The pushing thread writes it.
struct PushCounts {
    std::atomic<bool> enabled;
    std::atomic<uint64_t> accepted;
    std::atomic<uint64_t> failed;
    std::atomic<uint64_t> retries;
    std::atomic<uint64_t> rejected_points;
};

class Sidecar {
public:
    /// Throws Error.
    explicit Sidecar(const SidecarOptions& options);

    /// Reads what is new, saves what is due, and tells of problems on stderr. Returns how soon to call again.
    std::chrono::nanoseconds poll(bool is_last = false);
    /// Whether it has been polled lately.
    bool healthy() const;

    /// Reads every total afresh. What `visit` is given lasts only for the call.
    void collect(const std::function<void(const MetricSource&)>& visit);
    std::string prometheus_text();

    int64_t started_unix_ns() const { return started_unix_ns_; }
    PushCounts pushes;

private:
    void add_own_series(SeriesBuilder& out);

    const SidecarOptions options_;
    const int64_t started_unix_ns_ = unix_ns();
    std::optional<RecordingFolder> folder_;
    std::atomic<int64_t> polled_ns_ = monotonic_ns();
    std::atomic<uint64_t> saved_ = 0;
    std::atomic<uint64_t> unsaved_ = 0;

    /// Never held while a client, a receiver, a disk or stderr is waited for.
    std::mutex mutex_;
    Watcher watcher_;

    /// Taken before `mutex_`.
    std::mutex text_mutex_;
    PrometheusWriter writer_;
    Text text_;
};

}  // namespace ptk
