// Device queues, and the buffers that an engine hands in for them.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>
#include <span>

#include "core/devices/buffer_timeline.hpp"

namespace ptk::runtime {

/// Copies the caller's struct to `times` and corrects fields that are out of range. If it has no names or too few
/// ticks, the copy has no ops. False if it cannot be read.
bool read_buffer_times(const pertoken_buffer_times* given, pertoken_buffer_times& times);

inline DeviceCounter counter_of(const pertoken_buffer_times& times) { return {times.ns_per_tick, times.valid_bits}; }
inline BufferTimeline timeline_of(const pertoken_buffer_times& times) {
    return {counter_of(times), {times.ticks, 2 * times.op_count}, times.busy_ns};
}

/// Called in a forked child, to drop the parent's pending buffers.
void forget_queues();

}  // namespace ptk::runtime
