#include "core/devices/buffer_timeline.hpp"

#include <algorithm>

namespace ptk {

BufferTimeline::BufferTimeline(DeviceCounter counter, std::span<const uint64_t> ticks, uint64_t busy_ns)
    : counter_(counter), ticks_(ticks), has_scale_(counter.ns_per_tick > 0 || busy_ns != 0) {
    for (size_t op = 0; op < ops(); ++op) {
        if (!is_valid(op)) {
            ++invalid_ops_;
        } else if (op == invalid_ops_ || counter_.between(first_, pair(op).begin) < 0) {
            first_ = pair(op).begin;
        }
    }
    for (size_t op = 0; op < ops(); ++op) {
        if (is_valid(op)) span_ticks_ = std::max(span_ticks_, counter_.between(first_, pair(op).end));
    }
    if (counter_.ns_per_tick == 0 && span_ticks_ > 0) {
        counter_.ns_per_tick = static_cast<double>(busy_ns) / static_cast<double>(span_ticks_);
    }
}

HostSpan BufferTimeline::offsets(size_t op) const {
    // The clamps matter only for timestamps that are half the counter's range apart, whose order is ambiguous.
    const int64_t begin = std::clamp<int64_t>(counter_.between(first_, pair(op).begin), 0, span_ticks_);
    return {to_ns(begin), to_ns(std::clamp(counter_.between(first_, pair(op).end), begin, span_ticks_))};
}

int64_t covered_ns(std::span<HostSpan> spans) {
    std::ranges::sort(spans, {}, &HostSpan::begin_ns);
    int64_t covered = 0;
    int64_t reached_ns = INT64_MIN;
    for (const HostSpan& span : spans) {
        if (span.end_ns <= reached_ns) continue;
        covered += span.end_ns - std::max(span.begin_ns, reached_ns);
        reached_ns = span.end_ns;
    }
    return covered;
}

}  // namespace ptk
