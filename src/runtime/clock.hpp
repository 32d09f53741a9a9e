// The process's clock. Events keep raw ticks; only totals that are kept in nanoseconds are converted here.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "core/ticks.hpp"

namespace ptk::runtime {

/// Fixed by start_clock().
extern ClockSource clock_source;

void start_clock();

inline Ticks now() { return read_ticks(clock_source); }

/// The time from `begin` to `end`, a recent reading; 0 if they are the wrong way round. It takes no lock, and
/// refreshes the calibration as the run goes. In the process's first 100 µs it waits for a usable one.
uint64_t elapsed_ns(Ticks begin, Ticks end);

/// From a caller's reading until now. One that was never taken gives 0, and is counted.
uint64_t elapsed_ns_since(pertoken_ticks start);

/// The calibration that elapsed_ns() uses.
double current_ns_per_tick(Ticks recent);

}  // namespace ptk::runtime
