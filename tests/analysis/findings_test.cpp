#include <gmock/gmock.h>

#include "analysis/findings/limit.hpp"
#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

using made_up::ms;
using Made = made_up::Run;

Verdict verdict_of(const std::function<void(Made&)>& fill, int steps = 20) {
    Made run;
    run.repeat(steps, [&](int) { fill(run); });
    return run.decode().verdict;
}

TEST(Findings, AHealthyRunHasNoneAndNoDoubt) {
    const Verdict verdict = verdict_of([](Made& run) {
        run.spend(Line::encode, 4);
        run.launch(3, 90);
        run.spend(Line::sample, 3);
    });
    EXPECT_EQ(verdict.bound, Line::op);
    EXPECT_TRUE(verdict.findings.empty());
    EXPECT_EQ(verdict.inconclusive, std::nullopt);
}

TEST(Findings, EachLineNamesItsFaultAndTheRateWithoutIt) {
    using enum FindingKind;
    const std::map<Line, FindingKind> kinds{
        {Line::encode, encode},      {Line::alloc, allocations}, {Line::read, weights}, {Line::sample, sampling},
        {Line::transfer, transfers}, {Line::host, host},         {Line::sync, syncs},   {Line::comm, comm}};
    for (const auto& entry : kinds) {
        const Verdict verdict = verdict_of([&](Made& run) {
            run.spend(Line::op, 8 * ms);
            run.spend({entry.first, "culprit"}, 2 * ms);
        });
        ASSERT_EQ(verdict.findings.size(), 1U) << name_of(entry.first);
        EXPECT_EQ(verdict.findings[0].kind, entry.second);
        EXPECT_EQ(verdict.findings[0].subject, "culprit");
        EXPECT_EQ(verdict.findings[0].recoverable_ns, 40 * ms);
        EXPECT_DOUBLE_EQ(verdict.findings[0].speedup, 1.25);
        EXPECT_DOUBLE_EQ(*verdict.findings[0].tokens_per_second, 125);
    }
}

TEST(Findings, AProbesOwnWorkIsNotBlamedOnTheEngine) {
    const Verdict verdict = verdict_of([](Made& run) {
        run.spend(Line::op, 5 * ms);
        run.spend({Line::host, "pertoken's own work"}, 2 * ms);
        run.spend({Line::host, "print"}, ms);
    });
    ASSERT_EQ(verdict.findings.size(), 1U);
    EXPECT_EQ(verdict.findings[0].subject, "print");
    EXPECT_EQ(verdict.findings[0].recoverable_ns, 20 * ms);
}

TEST(Findings, TheyAreRankedByWhatTheyCouldRecover) {
    const Verdict verdict = verdict_of([](Made& run) {
        run.spend(Line::encode, 10);
        run.launch(30, 40);
        run.spend(Line::sample, 20);
    });
    ASSERT_EQ(verdict.findings.size(), 3U);
    EXPECT_EQ(verdict.findings[0].kind, FindingKind::gaps);
    EXPECT_EQ(verdict.findings[1].kind, FindingKind::sampling);
    EXPECT_EQ(verdict.findings[2].kind, FindingKind::encode);
}

TEST(Findings, WorkHiddenBehindAnOpIsNoFinding) {
    const Verdict verdict = verdict_of([](Made& run) {
        made_up::add(run.steps.back(), Line::encode, made_up::main_thread, run.now(), run.now() + 90);
        run.launch(0, 100);
    });
    EXPECT_TRUE(verdict.findings.empty());
}

TEST(Findings, ASyncAfterEveryOpOwnsTheEncodingAndGapsThatItExposes) {
    const Verdict verdict = verdict_of([](Made& run) {
        for (int op = 0; op < 10; ++op) {
            run.spend(Line::encode, 20);
            run.launch(10, 60);
            run.spend(Line::sync, 10);
        }
        run.count("commits", 10);
    });
    ASSERT_EQ(verdict.findings.size(), 1U);
    EXPECT_EQ(verdict.findings[0].kind, FindingKind::syncs);
    EXPECT_EQ(verdict.findings[0].per_step, 10);
    EXPECT_EQ(verdict.findings[0].recoverable_ns, 20 * 9 * 40);
}

TEST(Findings, OfAFewWaitsOneIsNeeded) {
    const Verdict verdict = verdict_of([](Made& run) {
        for (int op = 0; op < 40; ++op) run.launch(0, 10);
        for (int wait = 0; wait < 4; ++wait) run.spend(Line::sync, 25);
    });
    EXPECT_EQ(verdict.findings.at(0).recoverable_ns, 20 * 75);
}

TEST(Findings, ACommitForEveryOpIsToldFromSyncs) {
    const Verdict verdict = verdict_of([](Made& run) {
        for (int op = 0; op < 10; ++op) {
            run.spend(Line::encode, 20);
            run.launch(10, 70);
        }
        run.count("commits", 10);
        run.count("sync_waits", 1);
    });
    ASSERT_EQ(verdict.findings.size(), 1U);
    EXPECT_EQ(verdict.findings[0].kind, FindingKind::commits);
    EXPECT_EQ(verdict.findings[0].recoverable_ns, 20 * 9 * 30);
}

/// Ten layers' products take 100 ns and 1000 bytes each.
Verdict with_output_op(int64_t ns, uint64_t bytes) {
    return verdict_of([=](Made& run) {
        for (int layer = 0; layer < 10; ++layer) {
            run.spend({Line::op, "MUL_MAT", "", layer % 2 == 0 ? "up" : "down"}, 100, {.bytes = 1000});
        }
        run.spend({Line::op, "MUL_MAT", "", "output"}, ns, {.bytes = bytes});
    });
}

TEST(Findings, AnOpDominatesWhenItLagsTheOthersOrTakesHalfOfTheTime) {
    EXPECT_TRUE(with_output_op(800, 8000).findings.empty());
    const Finding lagging = with_output_op(800, 1000).findings.at(0);
    EXPECT_EQ(lagging.kind, FindingKind::dominant_op);
    EXPECT_EQ(lagging.subject, "output");
    EXPECT_EQ(lagging.recoverable_ns, 20 * 700);
    // A matrix product that keeps the others' pace is no finding, whatever its share.
    EXPECT_TRUE(with_output_op(3000, 30000).findings.empty());
    const Finding large = verdict_of([](Made& run) {
                              for (int layer = 0; layer < 10; ++layer) run.spend({Line::op, "MUL_MAT", "", "up"}, 100);
                              run.spend({Line::op, "ARGSORT"}, 3000);
                          }).findings.at(0);
    EXPECT_EQ(large.recoverable_ns, 20 * 1500);
    EXPECT_TRUE(large.estimated);
}

TEST(Findings, AShortOrLossyRunCannotTell) {
    Made run;
    const auto fill = [&](int) {
        run.spend(Line::op, 50);
        run.spend(Line::sample, 60);
    };
    run.repeat(7, fill);
    EXPECT_EQ(run.decode().verdict.inconclusive, Inconclusive::short_run);
    EXPECT_EQ(run.decode().verdict.bound, Line::sample);
    run.repeat(13, fill);
    run.summary.losses["text_cut"] = 1000;
    EXPECT_EQ(run.decode().verdict.findings.size(), 1U);
    run.summary.losses["late_event"] = 5;
    EXPECT_EQ(run.decode().verdict.inconclusive, Inconclusive::lossy);
    EXPECT_TRUE(run.decode().verdict.findings.empty());
    run.summary = {};
    for (size_t i = 0; i < 5; ++i) run.steps[i].incomplete = true;
    EXPECT_EQ(run.decode().verdict.inconclusive, Inconclusive::lossy);
}

TEST(Findings, WithoutOpsHostAndSyncTimeAreNotBlamed) {
    const Verdict verdict = verdict_of([](Made& run) {
        run.spend(Line::sync, 50);
        run.spend(Line::host, 30);
        run.spend(Line::sample, 20);
    });
    EXPECT_EQ(verdict.inconclusive, Inconclusive::no_ops);
    ASSERT_EQ(verdict.findings.size(), 1U);
    EXPECT_EQ(verdict.findings[0].kind, FindingKind::sampling);
}

TEST(Limit, TheBandwidthOfEachOpsDeviceGivesTheRateThatItAllows) {
    Made run;
    run.repeat(2, [&](int) { run.spend({Line::op, "product"}, 10 * ms, {.bytes = 100'000'000, .flops = 7}); });
    EXPECT_FALSE(run.decode().limit);
    run.summary.facts = {{"memory_bandwidth", "40000000000"}};
    const Limit limit = run.decode().limit.value();
    EXPECT_EQ(limit.least_ns, 5 * ms);
    EXPECT_EQ(limit.op_ns, 20 * ms);
    EXPECT_DOUBLE_EQ(*limit.tokens_per_second, 400);

    for (Step& step : run.steps) step.events[0].track = made_up::first_queue;
    EXPECT_FALSE(run.decode().limit);
    run.summary.facts = {{"device_bandwidth", "1000000000"}, {"device_bandwidth.gp", "200000000000"}};
    EXPECT_DOUBLE_EQ(*run.decode().limit.value().tokens_per_second, 2000);
    EXPECT_TRUE(run.report().summary.notes.empty());
    EXPECT_EQ(run.report({.facts = {{"device_bandwidth.tpu", "1"}}}).summary.notes.size(), 1U);
}

TEST(Limit, ABandwidthThatNothingUsesIsNotPassedOverInSilence) {
    Made run;
    run.repeat(2, [&](int) { run.spend({Line::op, "product"}, ms, {.bytes = 1000}); });
    run.summary.facts = {{"device_bandwidth", "1000000000"}};
    EXPECT_THAT(run.report().summary.notes, testing::ElementsAre(testing::HasSubstr("--bandwidth cpu=")));
    run.repeat(2, [&](int) { run.launch(0, ms); });
    EXPECT_THAT(run.report().summary.notes, testing::ElementsAre(testing::HasSubstr("ops on gpu is not known")));
}

TEST(Limit, AFactThatIsNoNumberGivesNoBandwidth) {
    for (const char* text : {"", "0", "-1", "nan", "1e9", "12 "}) {
        EXPECT_FALSE(bandwidth_of({.facts = {{"memory_bandwidth", text}}}, "cpu")) << text;
    }
}

}  // namespace
}  // namespace ptk
