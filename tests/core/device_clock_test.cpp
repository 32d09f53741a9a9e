#include "core/devices/device_clock.hpp"

#include <gtest/gtest.h>

#include <array>

#include "core/devices/buffer_timeline.hpp"

namespace ptk {
namespace {

constexpr int64_t ms = 1'000'000;
constexpr int64_t second_ns = 1000 * ms;

TEST(DeviceCounter, APairMayStraddleTheWrap) {
    EXPECT_EQ((DeviceCounter{52.0833, 36}.duration_ns({(uint64_t{1} << 36) - 6, 10})), 833);
    EXPECT_EQ((DeviceCounter{1, 64}.duration_ns({UINT64_MAX - 5, 10})), 16);
}

TEST(DeviceCounter, TicksAreScaledByThePeriod) { EXPECT_EQ((DeviceCounter{83.333}.duration_ns({7, 12'007})), 999'996); }

TEST(DeviceCounter, LargeTicksLoseNoPrecision) {
    EXPECT_EQ((DeviceCounter{2.5}.duration_ns({(uint64_t{1} << 62) + 1, (uint64_t{1} << 62) + 3})), 5);
}

TEST(DeviceCounter, BitsAboveTheValidOnesAreIgnored) {
    EXPECT_EQ((DeviceCounter{1, 32}.duration_ns({0xabc00000010, 0x12300000030})), 0x20);
}

TEST(DeviceCounter, InvalidSamplesAddNoTime) {
    for (const uint32_t bits : {36U, 64U}) {
        const DeviceCounter counter{1, bits};
        for (const TickPair pair : {TickPair{0, 5}, {5, 0}, {0, 0}, {5, UINT64_MAX}, {counter.mask(), 5}, {9, 5}}) {
            EXPECT_FALSE(counter.is_valid(pair)) << pair.begin << ' ' << pair.end;
            EXPECT_EQ(counter.duration_ns(pair), 0);
        }
        EXPECT_TRUE(counter.is_valid({5, 5}));
    }
}

TEST(DeviceClock, OnePairAndThePeriodPlaceTicksBeforeAndAfterIt) {
    DeviceClock clock{{10}};
    EXPECT_FALSE(clock.is_calibrated());
    clock.calibrate(5000, second_ns);
    EXPECT_TRUE(clock.is_calibrated());
    EXPECT_EQ(clock.to_host_ns(5100, second_ns), second_ns + 1000);
    EXPECT_EQ(clock.to_host_ns(4900, second_ns), second_ns - 1000);
}

TEST(DeviceClock, DriftIsFollowedOverAnHour) {
    // The device runs 200 parts in a million fast, and its 32 bits wrap every four seconds.
    const auto ticks_at = [](int64_t ns) { return static_cast<uint64_t>(ns + ns / 5000 + 77) & 0xffffffff; };
    DeviceClock clock{{1, 32}};
    clock.calibrate(ticks_at(0), 0);
    for (int64_t now = second_ns; now < 3600 * second_ns; now += second_ns) {
        clock.calibrate(ticks_at(now), now);
        for (const int64_t at : {now - 300 * ms, now + 700 * ms}) {
            ASSERT_NEAR(static_cast<double>(clock.to_host_ns(ticks_at(at), now)), static_cast<double>(at), 3);
        }
    }
}

TEST(DeviceClock, TheTimeOfSubmissionTellsTheTurn) {
    DeviceClock clock{{1, 32}};
    clock.calibrate(100, 0);
    const int64_t three_turns = int64_t{3} << 32;
    const HostSpan span = clock.to_host({0xfffffff0, 0x10}, three_turns - second_ns);
    EXPECT_EQ(span.begin_ns, three_turns - 116);
    EXPECT_EQ(span.end_ns, three_turns - 84);
}

TEST(DeviceClock, AnUnknownPeriodComesFromTwoPairs) {
    DeviceClock clock{{0}};
    clock.calibrate(1000, 5 * ms);
    EXPECT_FALSE(clock.is_calibrated());
    clock.calibrate(1000 + 24'000, 6 * ms);
    EXPECT_EQ(clock.to_host_ns(1000 + 6000, 5 * ms), 5 * ms + 250'000);
}

TEST(DeviceClock, JitterBetweenClosePairsDoesNotBendTheRate) {
    DeviceClock clock{{1}};
    clock.calibrate(1000, 0);
    clock.calibrate(1000 + ms, ms + 5000);
    EXPECT_EQ(clock.to_host_ns(1000 + second_ns, second_ns), second_ns);
}

TEST(DeviceClock, ACounterThatStoppedOrWasResetDoesNotStretchOps) {
    for (const uint64_t later : {uint64_t{5 * second_ns + ms}, uint64_t{500}}) {
        DeviceClock clock{{1}};
        clock.calibrate(5 * second_ns, 0);
        clock.calibrate(later, 10 * second_ns);
        const HostSpan span = clock.to_host({later + 100, later + 400}, 10 * second_ns);
        EXPECT_EQ(span.begin_ns, 10 * second_ns + 100);
        EXPECT_EQ(span.end_ns, 10 * second_ns + 400);
    }
}

TEST(BufferTimeline, TheSpanIsScaledToTheBusyTimeAndNotTheSum) {
    const std::array<uint64_t, 6> ticks{180, 200, 0, 0, 100, 130};
    const BufferTimeline timeline{{0}, ticks, 1000};
    EXPECT_EQ(timeline.invalid_ops(), 1U);
    EXPECT_EQ(timeline.span_ns(), 1000);
    EXPECT_EQ(timeline.offsets(2).end_ns, 300);
    EXPECT_EQ(timeline.offsets(0).begin_ns, 800);
}

TEST(BufferTimeline, ItNeedsAPeriodOrABusyTime) {
    const std::array<uint64_t, 2> ticks{100, 130};
    EXPECT_FALSE(BufferTimeline({0}, ticks, 0).has_times());
    EXPECT_EQ(BufferTimeline({2}, ticks, 0).span_ns(), 60);
}

TEST(BufferTimeline, OverlappingOpsCoverAnInstantOnce) {
    std::array<HostSpan, 4> spans{{{40, 100}, {0, 60}, {50, 55}, {120, 130}}};
    EXPECT_EQ(covered_ns(spans), 110);
}

}  // namespace
}  // namespace ptk
