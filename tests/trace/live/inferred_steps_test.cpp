#include <gmock/gmock.h>

#include "trace/live/device_run.hpp"

namespace ptk::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using MadeSteps = DeviceRun;

TEST_F(MadeSteps, AProgramWithNoStepsIsOneWithAllItsCounts) {
    options.step_inference.emplace();
    record("a", launch());
    reader().poll();
    pertoken::count(pertoken::Count::dispatches, 2);
    record("b", launch());
    reader().finish();
    ASSERT_EQ(steps.size(), 1U);
    EXPECT_THAT(names(steps[0]), ElementsAre("a", "b"));
    EXPECT_EQ(steps[0].begin_ns, steps[0].details.at(0).launch_ns);
    EXPECT_THAT(steps[0].counts, ElementsAre(CountValue{PERTOKEN_COUNT_DISPATCHES, 2}));
    EXPECT_TRUE(steps[0].timed());
}

TEST_F(MadeSteps, WorkPendingAtTheEndCutsTheOneStepShortAndLeavesItTimed) {
    options.step_inference.emplace();
    record("before", launch());
    pertoken_private_queue_pending_since(queue, launch().at);
    record("after", launch());
    reader().finish();
    EXPECT_THAT(names(steps.at(0)), ElementsAre("before"));
    EXPECT_TRUE(steps[0].timed());
    EXPECT_THAT(unattributed, ElementsAre("after"));
    EXPECT_THAT(notes(), HasSubstr("device work pending"));
}

TEST_F(MadeSteps, AProgramThatDidNothingHasNoStep) {
    options.step_inference.emplace();
    reader().finish();
    EXPECT_TRUE(steps.empty());
    EXPECT_EQ(notes(), "");
}

TEST_F(MadeSteps, AProgramThatMarksAStepKeepsToItsOwn) {
    options.step_inference = {"load"};
    record("load", launch());
    reader().poll();
    pertoken::Step{pertoken::Phase::decode}.end();
    reader().finish();
    ASSERT_EQ(steps.size(), 1U);
    EXPECT_EQ(steps[0].phase, Phase::decode);
    EXPECT_THAT(unattributed, ElementsAre("load"));
    EXPECT_THAT(notes(), HasSubstr("marks its own steps"));
}

TEST_F(MadeSteps, MemoryIsBoundedAndNoOpIsLost) {
    options.step_inference = {"", 10};
    for (int i = 0; i < 95; ++i) {
        record("a", launch());
        reader().poll();
    }
    EXPECT_GE(steps.size(), 8U);
    reader().finish();
    size_t ops = 0;
    for (const Step& step : steps) ops += step.events.size();
    EXPECT_EQ(ops, 95U);
    EXPECT_THAT(notes(), HasSubstr("cut at every 10 events"));
}

TEST_F(MadeSteps, EachOutermostRangeIsAStepWithTheWorkThatItLaunched) {
    options.step_inference = {"token"};
    std::vector<Origin> origins{launch()};
    for (int i = 0; i < 2; ++i) {
        {
            PERTOKEN_SPAN(host, "token");
            pause();
            PERTOKEN_SPAN(host, "token");
            origins.push_back(launch());
        }
        PERTOKEN_SPAN(host, "tokenize");
    }
    for (const Origin& origin : origins) {
        record("kernel", origin);
        pertoken_private_count_for(&origin, PERTOKEN_COUNT_DISPATCHES, 1);
    }
    reader().finish();
    ASSERT_EQ(steps.size(), 2U);
    for (const Step& step : steps) {
        EXPECT_THAT(names(step), ElementsAre("token", "token", "kernel"));
        EXPECT_THAT(step.counts, ElementsAre(CountValue{PERTOKEN_COUNT_DISPATCHES, 1}));
    }
    EXPECT_THAT(unattributed, UnorderedElementsAre("kernel", "tokenize", "tokenize"));
}

TEST_F(MadeSteps, AnOpBeginsAStepEvenWithinOneLaunch) {
    options.step_inference = {"embed"};
    const Origin graph = launch();
    for (const char* name : {"fill", "void embed<8>()", "a", "void embed<8>()", "b"}) record(name, graph);
    record("c", launch());
    reader().finish();
    ASSERT_EQ(steps.size(), 2U);
    EXPECT_THAT(names(steps[0]), ElementsAre("void embed<8>()", "a"));
    EXPECT_THAT(names(steps[1]), ElementsAre("void embed<8>()", "b", "c"));
    EXPECT_THAT(unattributed, ElementsAre("fill"));
}

TEST_F(MadeSteps, ASpanIsCutWhereAnOpBeginsAStep) {
    options.step_inference = {"first"};
    {
        PERTOKEN_SPAN(sync, "wait");
        record("first", launch());
        record("first", launch());
    }
    reader().finish();
    ASSERT_EQ(steps.size(), 2U);
    for (const Step& step : steps) {
        ASSERT_THAT(names(step), ElementsAre("first", "wait"));
        EXPECT_EQ(step.events[1].begin_ns, step.begin_ns);
        EXPECT_EQ(step.events[1].end_ns, step.end_ns);
        EXPECT_EQ(step.events[1].flags, Event::continued);
    }
}

TEST_F(MadeSteps, StepsAreDeliveredAsTheRunGoes) {
    options.step_inference = {"first", 16};
    options.assembly.hold_times.least_ns = 0;
    for (int i = 0; i < 50; ++i) {
        record("first", launch());
        record("second", launch());
        reader().poll();
    }
    EXPECT_GE(steps.size(), 40U);
    reader().finish();
    ASSERT_EQ(steps.size(), 50U);
    for (const Step& step : steps) EXPECT_THAT(names(step), ElementsAre("first", "second"));
}

TEST_F(MadeSteps, UntimedWorkSpoilsOnlyItsStep) {
    options.step_inference = {"first"};
    record("first", launch());
    const Origin skipped = launch();
    pertoken_private_record_untimed(&skipped);
    record("first", launch());
    reader().finish();
    EXPECT_TRUE(steps.at(0).incomplete);
    EXPECT_TRUE(steps.at(1).timed());
}

TEST_F(MadeSteps, ANameThatMatchesNothingIsSaidSo) {
    options.step_inference = {"tokn"};
    record("a", launch());
    reader().finish();
    EXPECT_EQ(steps.size(), 1U);
    EXPECT_THAT(notes(), HasSubstr("has 'tokn' in its name"));
}

}  // namespace
}  // namespace ptk::test
