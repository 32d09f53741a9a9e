// Histograms. A handle's low 16 bits are its slot. The high bits are the index of its declared bounds, or 0 for none.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>
#include <span>

#include "runtime/process/process.hpp"

namespace ptk::runtime {

inline constexpr uint32_t histogram_slot_bits = 16;

constexpr uint32_t histogram_slot(uint32_t handle) { return handle & ((1U << histogram_slot_bits) - 1); }

/// A new histogram's handle, or 0 past a limit, which is counted.
uint32_t allocate_histogram(const RegistryLock& lock, std::span<const uint64_t> bounds);

/// Whether the calling thread can record in it with no lock.
bool has_block(pertoken_histogram histogram);

/// It takes no lock.
std::span<const uint64_t> histogram_bounds(uint32_t handle);

}  // namespace ptk::runtime
