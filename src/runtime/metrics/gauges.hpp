// Gauges: one word each in the segment, which all threads share.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// A new gauge's index, or 0 past the limit, which is counted.
uint32_t allocate_gauge(const RegistryLock& lock);

/// They are good for as long as the lock is held.
std::span<const uint64_t> all_gauges(const RegistryLock& lock);

/// After the segment has moved.
void move_gauges_to_segment(const RegistryLock& lock);

/// In a forked child.
void forget_gauges();

}  // namespace ptk::runtime
