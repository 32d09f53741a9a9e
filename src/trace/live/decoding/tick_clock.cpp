#include "trace/live/decoding/tick_clock.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace ptk {
namespace {

constexpr size_t most_pairs = 8192;
/// A pair is good to some tens of nanoseconds, so this much between the outermost two gives the rate to 1 in 10^5.
constexpr std::chrono::nanoseconds shortest_baseline = std::chrono::milliseconds{5};
/// Times are clamped to this, so that a corrupt one cannot overflow later arithmetic.
constexpr double farthest_ns = 0x1p58;

}  // namespace

TickClock::TickClock(ClockSource source) : source_(source), pairs_{take_clock_pair(source)} {}

void TickClock::refresh() {
    if (pairs_.size() == 1 && source_ != ClockSource::monotonic) {
        std::this_thread::sleep_for(shortest_baseline - std::chrono::nanoseconds{monotonic_ns() - pairs_.front().ns});
    }
    const ClockPair pair = take_clock_pair(source_);
    if (ticks_between(pairs_.back().ticks, pair.ticks) < 0) {
        // The counter was reset, as some are by a suspend.
        pairs_ = {pair};
        length_ = 0;
        return refresh();
    }
    pairs_.push_back(pair);
    if (pairs_.size() > most_pairs) pairs_.pop_front();
}

int64_t TickClock::seek(Ticks ticks) {
    const auto after = std::upper_bound(pairs_.begin(), pairs_.end(), ticks,
                                        [](Ticks sought, const ClockPair& pair) { return sought < pair.ticks; });
    if (after == pairs_.begin() || after == pairs_.end()) {
        const ClockPair& nearest = after == pairs_.begin() ? pairs_.front() : pairs_.back();
        const double away =
            static_cast<double>(ticks_between(nearest.ticks, ticks)) * ns_per_tick(pairs_.front(), pairs_.back());
        return nearest.ns + static_cast<int64_t>(std::clamp(away, -farthest_ns, farthest_ns));
    }
    from_ = *(after - 1);
    length_ = raw(after->ticks) - raw(from_.ticks);
    rate_ = ns_per_tick(from_, *after);
    return to_ns(ticks);
}

}  // namespace ptk
