// Asks the system what a step's thread and process did, so that a report can tell a descheduled step from a slow one
// and count the bytes that mapped weights read. Asking costs system calls, so a thread asks at most twice in half a
// millisecond, and shorter steps go without.
#pragma once

#include <cstdint>

#include "core/platform/platform.hpp"
#include "core/platform/ticks.hpp"

namespace ptk::runtime {

struct Thread;

/// Only its thread uses it.
struct UsageState {
    uint64_t step;
    /// The reading from before the step began, and the latest.
    platform::Usage first;
    platform::Usage latest;
    Ticks first_at;
    Ticks latest_at;
};

/// These take a reading, unless the latest is recent at `time`. Call them with no lock held.
void begin_usage(Thread& thread, Ticks time);
/// When the step pauses or ends, before its record is written. Returns whether it took a reading.
bool note_usage(Thread& thread, uint64_t step, Ticks time);

}  // namespace ptk::runtime
