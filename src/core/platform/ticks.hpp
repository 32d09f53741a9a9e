// Raw clock ticks, and their relation to the system's monotonic clock.
#pragma once

#include <cstdint>

namespace ptk {

enum class Ticks : uint64_t {};

constexpr uint64_t raw(Ticks ticks) { return static_cast<uint64_t>(ticks); }

/// `later - earlier`, which may be negative.
constexpr int64_t ticks_between(Ticks earlier, Ticks later) { return static_cast<int64_t>(raw(later) - raw(earlier)); }

enum class ClockSource : uint32_t {
    monotonic,    ///< clock_gettime: a tick is a nanosecond
    cpu_counter,  ///< the TSC, or Arm's virtual counter
};

int64_t monotonic_ns();
int64_t unix_ns();

inline Ticks read_cpu_counter() {
#if defined(__x86_64__)
    return Ticks{__builtin_ia32_rdtsc()};
#elif defined(__aarch64__)
    uint64_t value = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(value));
    return Ticks{value};
#else
    return Ticks{static_cast<uint64_t>(monotonic_ns())};
#endif
}

inline Ticks read_ticks(ClockSource source) {
    if (source == ClockSource::cpu_counter) [[likely]] {
        return read_cpu_counter();
    }
    return Ticks{static_cast<uint64_t>(monotonic_ns())};
}

/// One instant on both clocks.
struct ClockPair {
    Ticks ticks{};
    int64_t ns = 0;
};

/// The tightest of a few tries, so that being descheduled between the two reads does no harm.
ClockPair take_clock_pair(ClockSource source);

inline double ns_per_tick(const ClockPair& earlier, const ClockPair& later) {
    const int64_t ticks = ticks_between(earlier.ticks, later.ticks);
    return ticks > 0 ? static_cast<double>(later.ns - earlier.ns) / static_cast<double>(ticks) : 1.0;
}

}  // namespace ptk
