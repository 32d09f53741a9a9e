// How often to read the rings.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/platform/ticks.hpp"

namespace ptk {

/// Each wake-up takes a core from the engine for a moment, so they are as rare as the rings allow.
class PollPace {
public:
    /// How soon to read again, given the largest share of any ring that was written since the last call.
    std::chrono::nanoseconds next(double fullest) {
        const int64_t now_ns = monotonic_ns();
        const double fitting_ns = static_cast<double>(now_ns - polled_ns_) * wanted_share / std::max(fullest, 1e-3);
        polled_ns_ = now_ns;
        interval_ = std::clamp(std::chrono::nanoseconds{static_cast<int64_t>(fitting_ns)}, shortest,
                               std::min(interval_ * 3 / 2, fullest > 0 ? longest : longest_idle));
        return interval_;
    }

private:
    static constexpr std::chrono::nanoseconds shortest = std::chrono::milliseconds{1};
    static constexpr std::chrono::nanoseconds longest = std::chrono::milliseconds{500};
    /// An idle engine has not shown how fast it writes.
    static constexpr std::chrono::nanoseconds longest_idle = std::chrono::milliseconds{150};
    static constexpr double wanted_share = 0.125;

    int64_t polled_ns_ = monotonic_ns();
    std::chrono::nanoseconds interval_ = shortest;
};

}  // namespace ptk
