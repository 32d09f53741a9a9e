// Resets. A slot's total only rises; a reset moves the point that the process's own readings start from.
#pragma once

#include <cstdint>

namespace ptk::runtime {

/// These take no lock.
uint64_t total_since_reset(uint32_t slot);
void reset_slot(uint32_t slot);

/// In a forked child.
void forget_resets();

}  // namespace ptk::runtime
