// Ops with no barrier between them may run side by side and end together. Charged from the end of the one before, all
// but the first then seem to take no time, and to move their bytes at an impossible rate.
#pragma once

#include <cstdint>
#include <span>

#include "core/devices/device_clock.hpp"

namespace ptk {

struct SizedOp {
    HostSpan span;  ///< it begins no earlier than the one before it ends
    uint64_t bytes = 0;
    /// Whether it may have begun while the one before it was running.
    bool overlaps = false;
};

/// Where a group of such ops has one that is far faster than any op that ran alone, divides the group's time by bytes.
/// The group's begin, end and busy time stay as they are.
void share_overlapped_time(std::span<SizedOp> ops);

}  // namespace ptk
