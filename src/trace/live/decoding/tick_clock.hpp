// Turns an engine's raw ticks into this process's monotonic nanoseconds.
//
// The reader takes calibration pairs itself, since it shares the engine's counter. That costs the engine nothing,
// puts all processes on one timeline whatever their time namespaces, and is as good for a run of a millisecond as
// for one of a month.
#pragma once

#include <cstdint>
#include <deque>

#include "core/platform/ticks.hpp"

namespace ptk {

/// The earliest valid time: some 50 days before the machine started, which allows for a counter that ran on during a
/// suspend. An earlier time is corrupt, and a few spans that began then would overflow a total.
inline constexpr int64_t earliest_ns = -(int64_t{1} << 52);

class TickClock {
public:
    explicit TickClock(ClockSource source);

    /// Call after copying records and before converting them, so that their ticks fall between two pairs and always
    /// convert to the same time.
    void refresh();

    int64_t to_ns(Ticks ticks) {
        const uint64_t offset = raw(ticks) - raw(from_.ticks);
        if (offset >= length_) [[unlikely]] {
            return seek(ticks);
        }
        return from_.ns + static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(offset)) * rate_);
    }

private:
    int64_t seek(Ticks ticks);

    ClockSource source_;
    std::deque<ClockPair> pairs_;
    // The stretch between two pairs that was last used.
    ClockPair from_;
    uint64_t length_ = 0;
    double rate_ = 1;
};

/// One clock for each source, shared by all the segments that a reader follows.
class TickClocks {
public:
    TickClock& of(ClockSource source) { return source == ClockSource::cpu_counter ? counter_ : monotonic_; }

private:
    TickClock counter_{ClockSource::cpu_counter};
    TickClock monotonic_{ClockSource::monotonic};
};

}  // namespace ptk
