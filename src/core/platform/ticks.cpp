#include "core/platform/ticks.hpp"

#include <ctime>

#include "core/platform/platform.hpp"

namespace ptk {
namespace {

int64_t read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

int64_t monotonic_ns() { return read_clock(platform::monotonic_clock()); }
int64_t unix_ns() { return read_clock(CLOCK_REALTIME); }

ClockPair take_clock_pair(ClockSource source) {
    if (source == ClockSource::monotonic) {
        const int64_t ns = monotonic_ns();
        return {Ticks{static_cast<uint64_t>(ns)}, ns};
    }
    ClockPair best;
    uint64_t best_width = UINT64_MAX;
    for (int attempt = 0; attempt < 4; ++attempt) {
        const uint64_t before = raw(read_cpu_counter());
        const int64_t ns = monotonic_ns();
        const uint64_t width = raw(read_cpu_counter()) - before;
        if (width <= best_width) {
            best_width = width;
            best = {Ticks{before + width / 2}, ns};
        }
    }
    return best;
}

}  // namespace ptk
