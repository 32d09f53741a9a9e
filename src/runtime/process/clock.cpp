#include "runtime/process/clock.hpp"

#include <pertoken/pertoken.h>

#include <algorithm>
#include <bit>
#include <string_view>

#include "core/base/atomics.hpp"
#include "core/platform/platform.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

constinit ClockSource clock_source = ClockSource::monotonic;
constinit Calibration calibration{};

namespace {

constexpr int64_t shortest_baseline_ns = 100'000;
constexpr uint64_t longest_refresh_ticks = uint64_t{1} << 34;

constinit bool started = false;
constinit ClockPair first_pair;

}  // namespace

/// Threads may race here: each stores a rate that is good enough.
void calibrate() {
    ClockPair pair = take_clock_pair(clock_source);
    while (clock_source != ClockSource::monotonic && pair.ns - first_pair.ns < shortest_baseline_ns) {
        pair = take_clock_pair(clock_source);
    }
    store_relaxed(calibration.ns_per_tick_bits, std::bit_cast<uint64_t>(ns_per_tick(first_pair, pair)));
    // The rate is worth measuring again once its baseline has doubled.
    const uint64_t baseline = raw(pair.ticks) - raw(first_pair.ticks);
    store_release(calibration.refresh_at, raw(pair.ticks) + std::min(baseline, longest_refresh_ticks));
}

void start_clock() {
    const bool forced = std::string_view{platform::environment("PERTOKEN_CLOCK")} == "monotonic";
    clock_source = forced ? ClockSource::monotonic : platform::best_clock();
    first_pair = take_clock_pair(clock_source);
    store_release(started, true);
}

uint64_t elapsed_ns_since(pertoken_ticks start) {
    if (start.value != 0) return elapsed_ns(Ticks{start.value}, now());
    lose(Loss::invalid_timestamp);
    return 0;
}

}  // namespace ptk::runtime

pertoken_ticks pertoken_now() {
    if (!ptk::load_acquire(ptk::runtime::started)) [[unlikely]] {
        ptk::runtime::ensure_started();
    }
    return {ptk::raw(ptk::runtime::now())};
}
