#include <gtest/gtest.h>

#include <random>

#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

using Made = made_up::Run;

/// Forty steps of four layers' ops, a microsecond each. `extra` lengthens step 30.
SlowStep slow_step(const std::function<void(Made&)>& extra) {
    Made run;
    run.repeat(40, [&](int i) {
        for (int layer = 0; layer < 4; ++layer) {
            for (const char* name : {"norm", "product", "add"}) run.spend({Line::op, name, "", "w", "", layer}, 1000);
        }
        run.usage(0, 0, 0);
        if (i == 30) extra(run);
    });
    const SlowSteps slow = run.decode().slow;
    EXPECT_EQ(slow.count, 1U);
    EXPECT_EQ(slow.slowest.at(0).index, 30U);
    EXPECT_EQ(slow.slowest.at(0).typical_ns, 12'000);
    return slow.slowest.at(0);
}

TEST(SlowSteps, OneLongOpIsNamedWithItsWeightAndLayer) {
    const SlowStep slow = slow_step([](Made& run) { run.spend({Line::op, "product", "", "w", "", 2}, 9000); });
    EXPECT_EQ(slow.cause, SlowCause::line);
    EXPECT_EQ(slow.line, Line::op);
    EXPECT_EQ(slow.subject, "product w");
    EXPECT_EQ(slow.subject_extra_ns, 9000);
    EXPECT_EQ(slow.layer, 2);
}

TEST(SlowSteps, TimeSpreadOverALayerOrOverAnOpsCallsNamesOnlyThat) {
    const SlowStep in_layer = slow_step([](Made& run) {
        for (const char* name : {"norm", "product", "add"}) run.spend({Line::op, name, "", "w", "", 1}, 3000);
    });
    EXPECT_EQ(in_layer.subject, "");
    EXPECT_EQ(in_layer.layer, 1);
    const SlowStep in_op = slow_step([](Made& run) {
        for (int layer = 0; layer < 4; ++layer) run.spend({Line::op, "add", "", "w", "", layer}, 3000);
    });
    EXPECT_EQ(in_op.subject, "add");
    EXPECT_EQ(in_op.layer, -1);
}

TEST(SlowSteps, AWaitForAReadNamesItsLayerKindAndItem) {
    const SlowStep slow = slow_step([](Made& run) {
        run.spend({Line::read, "wait for read", "up", "experts", "demand", 3}, 9000);
        run.steps.back().events.back().detail = 0;
        run.steps.back().details = {{.item = 17}};
        run.usage(9000, 0, 1, 1 << 20);
    });
    EXPECT_EQ(slow.cause, SlowCause::line);
    EXPECT_EQ(std::tie(slow.line, slow.layer, slow.read_kind, slow.item), std::tuple(Line::read, 3, "up", 17));
}

TEST(SlowSteps, WhatTheSystemSaysTellsDeschedulingFromBlockingAndFromPaging) {
    const auto cause = [](int64_t off_cpu_ns, int64_t preemptions, int64_t sleeps, int64_t bytes) {
        return slow_step([=](Made& run) {
                   run.spend(Line::op, 9000);
                   run.usage(off_cpu_ns, preemptions, sleeps, bytes);
               })
            .cause;
    };
    EXPECT_EQ(cause(8000, 1, 0, 0), SlowCause::descheduled);
    EXPECT_EQ(cause(8000, 0, 1, 0), SlowCause::blocked);
    EXPECT_EQ(cause(8000, 1, 1, 0), SlowCause::descheduled);
    EXPECT_EQ(cause(8000, 0, 3, 1 << 20), SlowCause::storage);
    EXPECT_EQ(cause(100, 1, 0, 0), SlowCause::line);
}

TEST(SlowSteps, OnePreemptionDoesNotExplainSecondsOfSleep) {
    constexpr int64_t slept_ns = 6'000'000'000;
    const SlowStep slow = slow_step([](Made& run) {
        run.spend(Line::host, slept_ns);
        run.usage(slept_ns, 1, 1);
    });
    EXPECT_EQ(slow.cause, SlowCause::blocked);
}

TEST(SlowSteps, AUsualSleepThatLastsSecondsIsBlocking) {
    Made run;
    run.repeat(30, [&](int i) {
        const int64_t slept_ns = i == 15 ? 6'000'000'000 : 100;
        run.spend(Line::op, 1000);
        run.spend(Line::host, slept_ns);
        run.usage(slept_ns, 0, 1);
    });
    EXPECT_EQ(run.decode().slow.slowest.at(0).cause, SlowCause::blocked);
}

TEST(SlowSteps, SleepingThroughALongKernelIsNotDescheduling) {
    const SlowStep slow = slow_step([](Made& run) {
        run.launch(0, 9000);
        run.usage(9000, 1, 1);
    });
    EXPECT_EQ(slow.cause, SlowCause::line);
}

TEST(SlowSteps, DeschedulingThatRecursIsNoFindingAgainstTheProgram) {
    Made run;
    run.repeat(100, [&](int i) {
        run.spend(Line::op, 1000);
        run.spend(Line::sample, i % 10 == 5 ? 5010 : 10);
        run.usage(i % 10 == 5 ? 5000 : 0, i % 10 == 5, 0);
    });
    EXPECT_EQ(run.decode().slow.count, 10U);
    EXPECT_TRUE(run.decode().verdict.findings.empty());
}

TEST(SlowSteps, DriftWithTheContextIsATrendAndAnEarlyStallStillStandsOut) {
    Made run;
    for (int request = 0; request < 2; ++request) {
        run.repeat(
            1, [&](int) { run.steps.back().input_tokens = 9; }, Phase::prefill);
        run.repeat(1000, [&](int i) {
            run.spend({Line::op, "product"}, 10'000);
            run.spend({Line::op, "attention"}, 20 * int64_t{i});
            if (request == 0 && i == 77) run.spend({Line::host, "log"}, 6000);
        });
    }
    const SlowSteps slow = run.decode().slow;
    ASSERT_EQ(slow.count, 1U);
    EXPECT_EQ(slow.slowest.at(0).index, 78U);
    EXPECT_EQ(slow.slowest.at(0).subject, "log");
    const Trend trend = slow.trend.value();
    EXPECT_EQ(std::tie(trend.first_context, trend.last_context), std::tuple(10U, 1009U));
    EXPECT_NEAR(trend.ns_per_token(), 20, 0.1);
    EXPECT_NEAR(static_cast<double>(trend.first_ns), 10'000, 50);
    EXPECT_EQ(trend.subject, "attention");
}

/// A prompt, and `tokens` steps whose attention takes 10 ns for each token of it. The step `stalled` also writes a log.
void request(Made& run, uint32_t prompt, int tokens, int stalled = -1, int64_t stall_ns = 0) {
    run.repeat(
        1, [&](int) { run.steps.back().input_tokens = prompt; }, Phase::prefill);
    run.repeat(tokens, [&](int i) {
        run.spend({Line::op, "product"}, 10'000);
        run.spend({Line::op, "attention"}, 10 * int64_t{prompt});
        if (i == stalled) run.spend({Line::host, "log"}, stall_ns);
    });
}

TEST(SlowSteps, AShortAnswerToALongPromptIsNotSlowButAStallInOneIs) {
    for (const int tokens : {1, 2, 6}) {
        Made run;
        request(run, 20, 30, 12, 6000);
        for (int i = 0; i < 60; ++i) {
            request(run, 8000, tokens);
            request(run, 20, 30);
        }
        const SlowSteps slow = run.decode().slow;
        EXPECT_EQ(slow.count, 1U) << tokens;
        EXPECT_EQ(slow.slowest.at(0).subject, "log");
        const Trend trend = slow.trend.value();
        EXPECT_EQ(std::tie(trend.first_ns, trend.last_ns), std::tuple(10'200, 90'000));
    }
    Made run;
    request(run, 20, 30);
    request(run, 8000, 6, 2, 50'000);
    request(run, 20, 30);
    const SlowSteps slow = run.decode().slow;
    EXPECT_EQ(slow.count, 1U);
    EXPECT_EQ(std::tie(slow.slowest.at(0).typical_ns, slow.slowest.at(0).subject), std::tuple(90'000, "log"));
}

TEST(SlowSteps, AStallIsExplainedThoughTheRequestBeforeRanOnASlowerMachine) {
    Made run;
    for (const int64_t slowness : {1, 10, 1}) {
        request(run, 4, 0);
        run.repeat(40, [&](int i) {
            run.spend(Line::op, 1000 * slowness);
            if (run.steps.size() > 82 && i == 18) run.spend({Line::host, "log"}, 5000);
        });
    }
    EXPECT_EQ(run.decode().slow.slowest.at(0).subject, "log");
}

TEST(SlowSteps, TheLateChunksOfALongPromptAreNotSlow) {
    Made run;
    for (int prompt = 0; prompt < 40; ++prompt) {
        const int chunks = prompt == 20 ? 8 : 1;
        run.repeat(
            chunks,
            [&](int i) {
                run.steps.back().input_tokens = 512;
                run.steps.back().output_tokens = i == chunks - 1;
                run.spend(Line::op, 1000 + 200 * i);
            },
            Phase::prefill);
    }
    const Report report = run.report();
    EXPECT_EQ(report.steps.back().context, 512U);
    EXPECT_EQ(report.lanes.at(0).phases[index_of(Phase::prefill)].slow.count, 0U);
}

TEST(SlowSteps, AStallInOneChunkOfTheOnlyPromptIsSlow) {
    for (const int stalled : {3, 10, 11}) {
        Made run;
        run.repeat(
            12,
            [&](int i) {
                run.steps.back().input_tokens = 512;
                run.steps.back().output_tokens = 0;
                run.spend(Line::op, 1000 + 200 * i);
                if (i == stalled) run.spend(Line::alloc, 2000);
            },
            Phase::prefill);
        const SlowSteps slow = run.report().lanes.at(0).phases[index_of(Phase::prefill)].slow;
        EXPECT_EQ(slow.count, 1U);
        EXPECT_EQ(slow.slowest.at(0).index, stalled);
        EXPECT_EQ(slow.slowest.at(0).line_extra_ns, 2000);
    }
}

TEST(SlowSteps, AMachineThatSlowsDownBetweenTwoRequestsMakesNoTrend) {
    Made run;
    request(run, 20, 30);
    request(run, 8000, 6);
    EXPECT_FALSE(run.decode().slow.trend);
}

TEST(SlowSteps, NoiseAndLargerBatchesAreNeitherSlowNorATrend) {
    std::mt19937 random{1};
    Made run;
    run.repeat(500, [&](int i) {
        run.steps.back().input_tokens = i % 25 == 0 ? 8 : 1;
        run.spend(Line::op, run.steps.back().input_tokens * (1000 + static_cast<int64_t>(random() % 600)));
    });
    EXPECT_EQ(run.decode().slow.count, 0U);
    EXPECT_FALSE(run.decode().slow.trend);
}

TEST(SlowSteps, InALongRunAllAreCountedAndTheSlowestAreExplained) {
    Made run;
    run.repeat(5000, [&](int i) {
        run.spend(Line::op, 1000);
        if (i % 25 == 24) run.spend({Line::host, "flush"}, 5000 + i % 1000);
    });
    const PhaseReport decode = run.decode();
    EXPECT_EQ(decode.slow.count, 200U);
    ASSERT_EQ(decode.slow.slowest.size(), 48U);
    EXPECT_EQ(decode.slow.slowest[0].extra_ns(), 5999);
    EXPECT_NEAR(static_cast<double>(decode.verdict.findings.at(0).recoverable_ns),
                static_cast<double>(decode.timed_wall_ns - 5'000'000), 1);
}

TEST(SlowSteps, APeriodicStallThatAlsoLosesItsCoreCountsForTheRest) {
    Made run;
    run.repeat(200, [&](int i) {
        const bool loses_its_core = i % 40 == 5;
        run.spend(Line::op, 1000);
        if (i % 10 == 5) run.spend({Line::host, "collect"}, loses_its_core ? 13'000 : 5000);
        run.usage(loses_its_core ? 8000 : 0, loses_its_core ? 1 : 0, 0);
    });
    const RecurringStall stall = run.decode().slow.recurring.at(0);
    EXPECT_EQ(std::tie(stall.steps, stall.extra_ns), std::tuple(20U, 20 * 5000));
}

}  // namespace
}  // namespace ptk
