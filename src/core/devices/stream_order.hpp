// A stream runs its work one piece after another, and so its records can be held against each other.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace ptk {

/// How far two times from a device may disagree and both be right.
inline constexpr int64_t device_time_slack_ns = 10'000;

struct StreamWork {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    uint64_t launch = 0;  ///< the same for the kernels of one graph, whose branches may run side by side
    uint32_t index = 0;   ///< the caller's
    bool is_valid = true;
};

/// Takes one stream's work, sorted by begin. What outlasts work that came after it is marked as not valid. What began
/// early to wait for its predecessor, as under CUDA's programmatic dependent launch, is charged from that one's end.
///
/// `free_ns` is when the stream's earlier work ended. Returns when all of it has.
inline int64_t settle_stream(std::span<StreamWork> work, int64_t free_ns = INT64_MIN) {
    // Of the later work: the earliest end, and the earliest of any other launch than that one's.
    StreamWork first{.end_ns = INT64_MAX};
    int64_t other_ns = INT64_MAX;
    for (auto each = work.rbegin(); each != work.rend(); ++each) {
        if (each->end_ns - device_time_slack_ns > (each->launch == first.launch ? other_ns : first.end_ns)) {
            each->is_valid = false;
        }
        if (!each->is_valid) continue;
        if (each->launch != first.launch) other_ns = std::min(other_ns, std::max(first.end_ns, each->end_ns));
        if (each->end_ns < first.end_ns) first = *each;
    }
    for (StreamWork& each : work) {
        if (!each.is_valid || each.end_ns <= free_ns) continue;
        each.begin_ns = std::max(each.begin_ns, free_ns);
        free_ns = each.end_ns;
    }
    return free_ns;
}

}  // namespace ptk
