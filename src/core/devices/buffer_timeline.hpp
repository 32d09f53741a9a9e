// The ops of one command buffer on a timeline of their own, which needs no calibration.
#pragma once

#include <cstdint>
#include <span>

#include "core/devices/device_clock.hpp"

namespace ptk {

/// Where the tick period is unknown, the whole span (first start to last end) is scaled to the buffer's measured busy
/// time. Scaling the sum of the ops instead would hide every gap.
class BufferTimeline {
public:
    /// `ticks` holds each op's start and then its end, and must outlast this. `busy_ns` may be 0 for unknown.
    BufferTimeline(DeviceCounter counter, std::span<const uint64_t> ticks, uint64_t busy_ns);

    size_t ops() const { return ticks_.size() / 2; }
    size_t invalid_ops() const { return invalid_ops_; }
    TickPair pair(size_t op) const { return {ticks_[2 * op], ticks_[2 * op + 1]}; }
    bool is_valid(size_t op) const { return counter_.is_valid(pair(op)); }

    /// False if no pair is valid, or if there is neither a tick period nor a busy time.
    bool has_times() const { return invalid_ops_ != ops() && has_scale_; }
    /// From the first start to the last end.
    int64_t span_ns() const { return to_ns(span_ticks_); }
    /// When a valid op ran, counted from the first start.
    HostSpan offsets(size_t op) const;

private:
    int64_t to_ns(int64_t ticks) const { return whole_ns(static_cast<double>(ticks) * counter_.ns_per_tick); }

    DeviceCounter counter_;
    std::span<const uint64_t> ticks_;
    bool has_scale_;
    size_t invalid_ops_ = 0;
    uint64_t first_ = 0;
    int64_t span_ticks_ = 0;
};

/// The time that any of `spans` covers, so that overlapping ops count once. It sorts them.
int64_t covered_ns(std::span<HostSpan> spans);

}  // namespace ptk
