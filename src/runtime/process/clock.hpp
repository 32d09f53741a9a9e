// The process's clock. Events keep raw ticks; only totals that are kept in nanoseconds are converted here.
#pragma once

#include <pertoken/pertoken.h>

#include <bit>
#include <cstdint>

#include "core/base/atomics.hpp"
#include "core/platform/ticks.hpp"

namespace ptk::runtime {

/// Fixed by start_clock().
extern ClockSource clock_source;

void start_clock();

inline Ticks now() { return read_ticks(clock_source); }

/// The tick rate as it was last measured, and the tick count at which to measure it again.
struct Calibration {
    uint64_t ns_per_tick_bits;
    uint64_t refresh_at;
};
extern Calibration calibration;

[[gnu::cold]] void calibrate();

inline bool is_calibrated(Ticks recent) { return raw(recent) < load_acquire(calibration.refresh_at); }
inline double last_ns_per_tick() { return std::bit_cast<double>(load_relaxed(calibration.ns_per_tick_bits)); }

/// The tick rate, measured again if that is due. It takes no lock. In the process's first 100 µs it spins until enough
/// time has passed to measure a rate.
inline double current_ns_per_tick(Ticks recent) {
    if (!is_calibrated(recent)) calibrate();
    return last_ns_per_tick();
}

/// The time from `begin` to `end`, a recent reading; 0 if they are the wrong way round.
inline uint64_t elapsed_ns(Ticks begin, Ticks end) {
    const int64_t ticks = ticks_between(begin, end);
    if (ticks <= 0) return 0;
    const double ns = static_cast<double>(ticks) * current_ns_per_tick(end);
    return ns < 0x1p63 ? static_cast<uint64_t>(static_cast<int64_t>(ns)) : INT64_MAX;
}

/// The time from `start` until now. A zero `start` was never read from the clock: it gives 0, and counts as a loss.
uint64_t elapsed_ns_since(pertoken_ticks start);

}  // namespace ptk::runtime
