#include <gmock/gmock.h>

#include <array>

#include "trace/live/device_run.hpp"

namespace ptk::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using DeviceWork = DeviceRun;

pertoken_step begin_step(pertoken_lane lane = {}) { return pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 1); }

Origin launch_in_a_step() {
    const pertoken::Step step{pertoken::Phase::decode};
    return DeviceRun::launch();
}

TEST_F(DeviceWork, AnOpGoesToTheStepThatItsThreadWasInThoughAnotherThreadReportsItLater) {
    std::array<Origin, 2> origins;
    const pertoken_step first = begin_step();
    std::thread{[&] {
        const pertoken_step second = begin_step(pertoken_lane_create("other", PERTOKEN_ROLE_MAIN));
        origins[1] = launch();
        pertoken_step_end(second);
    }}.join();
    origins[0] = launch();
    pertoken_step_end(first);
    const Origin outside = launch();
    launch_in_a_step();
    reader().poll();
    const Shape shape{{1, 2, 3, 4}, 5, 6};
    std::thread{[&] {
        record("b", origins[1]);
        record("a", origins[0], shape);
        record("none", outside);
    }}.join();
    reader().finish();

    ASSERT_EQ(steps.size(), 3U);
    ASSERT_THAT(names(steps[0]), ElementsAre("a"));
    EXPECT_THAT(names(steps[1]), ElementsAre("b"));
    EXPECT_THAT(unattributed, ElementsAre("none"));
    const Event& op = steps[0].events[0];
    EXPECT_EQ(steps[0].shapes.at(op.shape), shape);
    EXPECT_EQ(reader().catalog().tracks[op.track].device, "gpu");
    EXPECT_EQ(reader().catalog().tracks.at(steps[0].details.at(op.detail).launch_track).name, "main thread");
}

TEST_F(DeviceWork, ANamedStepGoesFirstAndTheOnlyOpenOneLast) {
    const pertoken_step first = begin_step();
    Origin by_nobody = launch();
    by_nobody.tid = 0;
    const pertoken_step second = begin_step();
    Origin named = launch();
    named.step = first;
    Origin ambiguous = launch();
    ambiguous.tid = 0;
    pertoken_step_end(second);
    pertoken_step_end(first);
    record("only open", by_nobody);
    record("named", named);
    record("ambiguous", ambiguous);
    reader().finish();
    EXPECT_THAT(names(steps.at(0)), ElementsAre("only open", "named"));
    EXPECT_THAT(unattributed, ElementsAre("ambiguous"));
}

TEST_F(DeviceWork, WorkLaunchedAfterAPausedStepEndedIsNoPartOfIt) {
    const pertoken_step step = begin_step();
    const Origin inside = launch();
    const Ticks paused = ticks_now();
    pertoken_private_step_pause(step, paused);
    pause();
    const Origin after = pertoken_private_origin();
    record("reported early", after);
    record("inside", inside);
    reader().poll();
    pertoken_private_step_end_at(step, paused);
    record("reported late", after);
    reader().finish();
    EXPECT_THAT(names(steps.at(0)), ElementsAre("inside"));
    EXPECT_THAT(unattributed, ElementsAre("reported early", "reported late"));
}

TEST_F(DeviceWork, AStepWaitsUntilItsQueueHasPassedIt) {
    options.assembly.hold_times = {0, 3'600'000'000'000};
    const Origin origin = launch_in_a_step();
    pertoken_private_queue_pending_since(queue, origin.at);
    for (int i = 0; i < 10; ++i) launch_in_a_step();
    reader().poll();
    EXPECT_TRUE(steps.empty());
    record("late", origin);
    pertoken_private_queue_pending_since(queue, nothing_pending);
    reader().poll();
    reader().poll();
    EXPECT_THAT(names(steps.at(0)), ElementsAre("late"));
    EXPECT_TRUE(steps[0].timed());
}

TEST_F(DeviceWork, TheWaitIsBounded) {
    options.assembly.hold_times = {0, 0};
    launch_in_a_step();
    const Origin origin = launch();
    const pertoken_step step = begin_step();
    pertoken_private_queue_pending_since(queue, origin.at);
    pertoken_step_end(step);
    reader().poll();
    reader().poll();
    ASSERT_EQ(steps.size(), 2U);
    EXPECT_TRUE(steps[0].timed());
    EXPECT_TRUE(steps[1].incomplete);
    record("too late", {step, 0, origin.at});
    reader().finish();
    EXPECT_EQ(lost("late_event"), 1U);
    EXPECT_THAT(unattributed, ElementsAre("too late"));
}

TEST_F(DeviceWork, WorkPendingAtTheEndLeavesItsStepIncomplete) {
    launch_in_a_step();
    pertoken_private_queue_pending_since(queue, launch_in_a_step().at);
    reader().finish();
    EXPECT_TRUE(steps.at(0).timed());
    EXPECT_TRUE(steps.at(1).incomplete);
    EXPECT_THAT(notes(), HasSubstr("never reported"));
}

TEST_F(DeviceWork, AnOverrunOfTheReportingThreadSpoilsTheStepsThatItOwed) {
    launch_in_a_step();
    const Origin origin = launch_in_a_step();
    pertoken_private_queue_pending_since(queue, origin.at);
    launch();
    pertoken_private_record_span_for(&origin, site("last seen", PERTOKEN_LINE_HOST), ticks_now());
    reader().poll();
    const std::vector<DeviceOp> ops(140'000, {site("a"), queue, origin, origin.at, origin.at, origin.at});
    pertoken_private_record_device_ops(ops.data(), ops.size());
    pertoken_private_queue_pending_since(queue, nothing_pending);
    reader().finish();
    EXPECT_NE(lost("ring_overrun"), 0U);
    EXPECT_TRUE(steps.at(0).timed());
    EXPECT_TRUE(steps.at(1).incomplete);
}

TEST_F(DeviceWork, LateSpansAndCountsGoToTheirOwnStepAndThread) {
    const pertoken_step first = begin_step();
    pertoken::count(pertoken::Count::dispatches);
    const Origin origin = launch();
    { PERTOKEN_SPAN(host, "own"); }
    pertoken_step_end(first);
    const pertoken_step second = begin_step();
    std::thread{[&] {
        pertoken_private_record_span_for(&origin, site("launch", PERTOKEN_LINE_ENCODE), origin.at);
        pertoken_private_count_for(&origin, PERTOKEN_COUNT_DISPATCHES, 6);
    }}.join();
    pertoken_step_end(second);
    reader().finish();
    ASSERT_THAT(names(steps.at(0)), ElementsAre("own", "launch"));
    EXPECT_EQ(steps[0].events[0].track, steps[0].events[1].track);
    EXPECT_THAT(steps[0].counts, ElementsAre(CountValue{PERTOKEN_COUNT_DISPATCHES, 7}));
    EXPECT_TRUE(steps.at(1).counts.empty());
}

TEST_F(DeviceWork, ImpossibleTimesAreCountedAndKeepTheStepOutOfTheLedger) {
    const Origin origin = launch_in_a_step();
    const Ticks never{raw(origin.at) + (uint64_t{1} << 50)};
    const std::array<DeviceOp, 2> ops{{{site("backwards"), queue, origin, {}, ticks_now(), origin.at},
                                       {site("unending"), queue, origin, {}, origin.at, never}}};
    pertoken_private_record_device_ops(ops.data(), ops.size());
    reader().finish();
    EXPECT_EQ(lost("invalid_timestamp"), 2U);
    EXPECT_TRUE(steps.at(0).events.empty());
    EXPECT_TRUE(steps[0].incomplete);
}

class HandIn : public DeviceRun {
public:
    /// One step, whose buffer is handed in after it has ended and the device has had the time to run it.
    const Step& hand_in(pertoken::BufferTimes times) {
        const pertoken_step step = begin_step();
        times.submitted = pertoken_queue_submitted(queue);
        if (times.calibration_ticks != 0) times.calibration_ns = calibration_ns = monotonic_ns();
        pertoken_step_end(step);
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
        EXPECT_EQ(pertoken_queue_report(queue, &times), PERTOKEN_OK);
        reader().finish();
        return steps.at(0);
    }
    const std::array<const char*, 3> ops{"a", "bad", "b"};
    int64_t calibration_ns = 0;
};

void expect_times(const Event& event, int64_t begin_ns, int64_t end_ns) {
    EXPECT_NEAR(static_cast<double>(event.begin_ns), static_cast<double>(begin_ns), 5000);
    EXPECT_NEAR(static_cast<double>(event.end_ns), static_cast<double>(end_ns), 5000);
}

TEST_F(HandIn, CalibratedTicksArePlacedAcrossAWrap) {
    constexpr uint64_t turn = uint64_t{1} << 36;
    const std::array<uint64_t, 6> ticks{turn - 2000, 2000, 0, 0, 6000, 8000};
    pertoken::BufferTimes times{ops, ticks};
    times.ns_per_tick = 50;
    times.valid_bits = 36;
    times.calibration_ticks = turn - 10'000;
    const Step& step = hand_in(times);
    ASSERT_THAT(names(step), ElementsAre("a", "bad", "b"));
    expect_times(step.events[0], calibration_ns + 400'000, calibration_ns + 600'000);
    expect_times(step.events[2], calibration_ns + 800'000, calibration_ns + 900'000);
    EXPECT_EQ(step.events[1].begin_ns, step.events[1].end_ns);
    EXPECT_EQ(lost("invalid_timestamp"), 1U);
    EXPECT_TRUE(step.timed());
}

TEST_F(HandIn, WorkThatBeganWhileTheSubmittingThreadHadNoCpuStaysWhereItIs) {
    const std::array<uint64_t, 6> ticks{2, 30, 31, 32, 33, 34};
    pertoken::BufferTimes times{ops, ticks};
    times.ns_per_tick = 100'000;
    const pertoken_step step = begin_step();
    times.calibration_ticks = 1;
    times.calibration_ns = monotonic_ns();
    std::this_thread::sleep_for(std::chrono::milliseconds{4});
    times.submitted = pertoken_queue_submitted(queue);
    pertoken_step_end(step);
    EXPECT_EQ(pertoken_queue_report(queue, &times), PERTOKEN_OK);
    reader().finish();
    expect_times(steps.at(0).events.at(0), times.calibration_ns + 100'000, times.calibration_ns + 2'900'000);
    EXPECT_TRUE(steps.at(0).timed());
}

TEST_F(HandIn, WithoutAClockTheSpanIsTheBusyTimeAndTheGapStays) {
    const std::array<uint64_t, 6> ticks{10, 30, 0, 0, 80, 110};
    const Step& step = hand_in({ops, ticks, 1'000'000});
    const int64_t submit_ns = step.details.at(0).submit_ns;
    expect_times(step.events.at(0), submit_ns, submit_ns + 200'000);
    expect_times(step.events.at(2), submit_ns + 700'000, submit_ns + 1'000'000);
    EXPECT_THAT(notes(), HasSubstr("no calibration"));
}

TEST_F(HandIn, WithNoValidPairTheBufferIsOneOp) {
    const std::array<uint64_t, 6> ticks{};
    EXPECT_THAT(names(hand_in({ops, ticks, 1'000'000})), ElementsAre("(whole buffer)"));
}

TEST_F(HandIn, WithNoTimesAtAllItsStepIsIncomplete) { EXPECT_TRUE(hand_in({}).incomplete); }

TEST_F(HandIn, BuffersMayFinishOutOfOrder) {
    std::array<pertoken::BufferTimes, 3> buffers;
    for (pertoken::BufferTimes& times : buffers) {
        const pertoken::Step step{pertoken::Phase::decode};
        times.busy_ns = 100;
        pause();
        times.submitted = pertoken_queue_submitted(queue);
        pause();
    }
    pertoken_queue_report(queue, &buffers[1]);
    pertoken_queue_report(queue, buffers.data());
    reader().finish();
    EXPECT_TRUE(steps.at(0).timed() && steps.at(1).timed());
    EXPECT_TRUE(steps.at(2).incomplete);
}

}  // namespace
}  // namespace ptk::test
