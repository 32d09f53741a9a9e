// Measures how fast this machine's cores can read its memory together, which is what bounds a decode step.
#pragma once

#include <cstdint>

namespace ptk {

struct Bandwidth {
    uint64_t bytes_per_second = 0;  ///< 0 if it could not be measured
    /// Something else had the cores for part of the time, so the figure may be low.
    bool disturbed = false;
};

/// It takes a few times the largest cache, but never more than a sixteenth of `memory_bytes`.
Bandwidth measure_bandwidth(unsigned cores, uint64_t memory_bytes);

}  // namespace ptk
