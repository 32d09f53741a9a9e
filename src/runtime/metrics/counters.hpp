// Resetting counters. A slot's total only rises, so a reset stores the current total, which later readings in this
// process subtract.
#pragma once

#include <cstdint>

namespace ptk::runtime {

/// These take no lock.
uint64_t total_since_reset(uint32_t slot);
void reset_slot(uint32_t slot);

/// Called in a forked child, whose totals start again from zero.
void forget_resets();

}  // namespace ptk::runtime
