// A device's timestamps, and their relation to the host's monotonic clock. Every back end converts through this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptk {

/// The timestamps before and after one op, as the device wrote them.
struct TickPair {
    uint64_t begin = 0;
    uint64_t end = 0;
};

/// Two instants on the host's monotonic clock.
struct HostSpan {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
};

/// How a device counts.
struct DeviceCounter {
    double ns_per_tick = 1;    ///< 0 where the device does not say
    uint32_t valid_bits = 64;  ///< from 1 to 64. The counter wraps to zero past them

    constexpr uint64_t mask() const { return valid_bits >= 64 ? UINT64_MAX : (uint64_t{1} << valid_bits) - 1; }

    /// `later - earlier` on a counter that wraps. It takes the smaller distance, so the result may be negative.
    constexpr int64_t between(uint64_t earlier, uint64_t later) const {
        const uint64_t ahead = (later - earlier) & mask();
        return static_cast<int64_t>(ahead > mask() / 2 ? ahead | ~mask() : ahead);
    }

    /// A pair is invalid if a timestamp is zero (never written) or all ones (an error mark), or if it ends before it
    /// starts. The caller counts invalid pairs as Loss::invalid_timestamp.
    constexpr bool is_valid(TickPair pair) const {
        const auto written = [this](uint64_t ticks) { return ticks != 0 && (ticks & mask()) != mask(); };
        return written(pair.begin) && written(pair.end) && between(pair.begin, pair.end) >= 0;
    }

    /// 0 for an invalid pair.
    int64_t duration_ns(TickPair pair) const;
};

/// Rounds to whole nanoseconds, and clamps the result so that a corrupt value cannot overflow later arithmetic.
int64_t whole_ns(double ns);

/// Places a device's ticks on the host's clock, from pairs of readings taken as the run goes. Between two pairs it
/// interpolates, which follows drift. It has no lock, so its owner must serialise calls.
class DeviceClock {
public:
    constexpr DeviceClock() = default;
    constexpr explicit DeviceClock(DeviceCounter counter) : counter_(counter) {}

    const DeviceCounter& counter() const { return counter_; }

    /// Says that the device read `ticks` at `host_ns`. Call it as often as is convenient: a pair that follows the last
    /// too closely to tell the rate is passed over.
    void calibrate(uint64_t ticks, int64_t host_ns);

    /// Calibration needs one pair, or two if the tick period is unknown.
    bool is_calibrated() const { return count_ >= (counter_.ns_per_tick > 0 ? 1 : 2); }
    /// Whether a pair taken at `host_ns` would be kept.
    bool wants_pair(int64_t host_ns) const;

    /// The host's time at which the device read `ticks`. A counter that wraps repeats its values, so `near_ns`, such as
    /// the time of submission, picks the repeat. It must be right to within half the time between wraps.
    int64_t to_host_ns(uint64_t ticks, int64_t near_ns) const;
    /// The same for a valid pair. The end is never before the beginning.
    HostSpan to_host(TickPair pair, int64_t near_ns) const;

private:
    struct Pair {
        uint64_t ticks;  ///< unwrapped: as if the counter had all 64 bits
        int64_t host_ns;
    };

    uint64_t unwrap(uint64_t ticks, int64_t near_ns) const;
    int64_t place(uint64_t unwrapped) const;
    double rate(const Pair& earlier, const Pair& later) const;
    double overall_rate() const { return rate(pairs_[0], pairs_[count_ - 1]); }

    DeviceCounter counter_;
    std::array<Pair, 32> pairs_{};
    size_t count_ = 0;
};

}  // namespace ptk
