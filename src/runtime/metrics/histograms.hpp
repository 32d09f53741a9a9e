// Histograms. A handle is its slot, below the number of its bounds' entry, or 0 if it declares none.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/process/process.hpp"

namespace ptk::runtime {

inline constexpr uint32_t histogram_slot_bits = 16;

constexpr uint32_t histogram_slot(uint32_t handle) { return handle & ((1U << histogram_slot_bits) - 1); }

/// A new histogram's handle, or 0 past a limit, which is counted.
uint32_t allocate_histogram(const RegistryLock& lock, std::span<const uint64_t> bounds);

/// It takes no lock.
std::span<const uint64_t> histogram_bounds(uint32_t handle);

}  // namespace ptk::runtime
