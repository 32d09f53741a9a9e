// Gauges: one word each in the segment, which all threads share.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// A new gauge's index, or 0 past the limit, which is counted.
uint32_t allocate_gauge(const RegistryLock& lock);

/// The returned words are valid while the lock is held.
std::span<const uint64_t> all_gauges(const RegistryLock& lock);

/// Copies the gauges to the new segment, after it has moved to shared memory.
void move_gauges_to_segment(const RegistryLock& lock);

/// Called in a forked child, whose gauges start again from zero.
void forget_gauges();

}  // namespace ptk::runtime
