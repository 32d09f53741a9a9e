#include "core/devices/device_clock.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// The least time between two calibration pairs. A pair may be off by some microseconds, which at this distance changes
/// the measured rate by at most a part in ten thousand.
constexpr int64_t closest_pairs_ns = 100'000'000;
/// Clocks drift by parts in a million. A rate further than this from the stated one comes from a counter that stopped
/// or was reset, as some are while the device sleeps.
constexpr double most_drift = 0.01;

int64_t ahead(uint64_t earlier, uint64_t later) { return static_cast<int64_t>(later - earlier); }

}  // namespace

int64_t whole_ns(double ns) {
    constexpr double farthest = 0x1p58;
    if (!(ns > -farthest)) return static_cast<int64_t>(-farthest);
    return static_cast<int64_t>(std::min(ns, farthest) + (ns < 0 ? -0.5 : 0.5));
}

int64_t DeviceCounter::duration_ns(TickPair pair) const {
    return is_valid(pair) ? whole_ns(static_cast<double>(between(pair.begin, pair.end)) * ns_per_tick) : 0;
}

bool DeviceClock::wants_pair(int64_t host_ns) const {
    if (count_ == 0) return true;
    return host_ns - pairs_[count_ - 1].host_ns >= (is_calibrated() ? closest_pairs_ns : 1);
}

void DeviceClock::calibrate(uint64_t ticks, int64_t host_ns) {
    if (!wants_pair(host_ns)) return;
    const Pair pair{count_ != 0 ? unwrap(ticks, host_ns) : ticks, host_ns};
    if (count_ != 0 && ahead(pairs_[count_ - 1].ticks, pair.ticks) <= 0) count_ = 0;
    if (count_ == pairs_.size()) {
        std::copy(pairs_.begin() + 1, pairs_.end(), pairs_.begin());
        --count_;
    }
    pairs_[count_++] = pair;
}

double DeviceClock::rate(const Pair& earlier, const Pair& later) const {
    const double stated = counter_.ns_per_tick;
    const int64_t ticks = ahead(earlier.ticks, later.ticks);
    if (ticks <= 0) return stated;
    const double measured = static_cast<double>(later.host_ns - earlier.host_ns) / static_cast<double>(ticks);
    const bool plausible = measured > stated * (1 - most_drift) && measured < stated * (1 + most_drift);
    return stated == 0 || plausible ? measured : stated;
}

uint64_t DeviceClock::unwrap(uint64_t ticks, int64_t near_ns) const {
    const Pair& last = pairs_[count_ - 1];
    const double ns_per_tick = overall_rate();
    const int64_t since = ns_per_tick > 0 ? whole_ns(static_cast<double>(near_ns - last.host_ns) / ns_per_tick) : 0;
    const uint64_t expected = last.ticks + static_cast<uint64_t>(since);
    return expected + static_cast<uint64_t>(counter_.between(expected, ticks));
}

int64_t DeviceClock::place(uint64_t unwrapped) const {
    size_t from = count_ - 1;
    while (from != 0 && ahead(pairs_[from].ticks, unwrapped) < 0) --from;
    const int64_t ticks = ahead(pairs_[from].ticks, unwrapped);
    const bool inside = ticks >= 0 && from + 1 < count_;
    const double ns_per_tick = inside ? rate(pairs_[from], pairs_[from + 1]) : overall_rate();
    return pairs_[from].host_ns + whole_ns(static_cast<double>(ticks) * ns_per_tick);
}

int64_t DeviceClock::to_host_ns(uint64_t ticks, int64_t near_ns) const {
    return count_ != 0 ? place(unwrap(ticks, near_ns)) : near_ns;
}

HostSpan DeviceClock::to_host(TickPair pair, int64_t near_ns) const {
    if (count_ == 0) return {near_ns, near_ns + counter_.duration_ns(pair)};
    const uint64_t begin = unwrap(pair.begin, near_ns);
    const int64_t begin_ns = place(begin);
    const int64_t end_ns = place(begin + static_cast<uint64_t>(counter_.between(pair.begin, pair.end)));
    return {begin_ns, std::max(begin_ns, end_ns)};
}

}  // namespace ptk
