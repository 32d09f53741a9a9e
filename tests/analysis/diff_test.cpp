#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "analysis/diff/gate.hpp"
#include "analysis/report/analyzer.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;
using Kind = Measure::Kind;
using Runs = std::vector<RunFigures>;

constexpr uint32_t dispatches = 1;

struct MadeUp {
    /// Each is one decode step, of which an op takes all but 100 ns.
    std::vector<int64_t> step_ns;
    int64_t start = 0;
    uint32_t tokens = 1;
    uint64_t dispatches = 10;
    std::string op = "matmul";
    std::string threads = "2";
    Phase phase = Phase::decode;
    std::set<int64_t> incomplete;  ///< steps, by their time
};

RunFigures run_of(const MadeUp& run) {
    Catalog catalog{.processes = {{}},
                    .lanes = {{.model = "m", .settings = {{"threads", run.threads}}}},
                    .tracks = {{}},
                    .sites = {{Line::op, run.op}},
                    .unix_offset_ns = run.start};
    StepBatches batches;
    Analyzer analyzer{{.observe = [&](const Catalog&, const Step& step, const StepRecord& record,
                                      const Ledger& ledger) { batches.add(step, record, ledger); }}};
    Step step{.phase = run.phase, .input_tokens = 1, .output_tokens = run.tokens};
    step.counts = {{dispatches, run.dispatches}};
    for (const int64_t ns : run.step_ns) {
        step.begin_ns = step.end_ns;
        step.end_ns += ns;
        step.incomplete = run.incomplete.contains(ns);
        step.events = {{step.begin_ns, step.end_ns - 100}};
        analyzer.on_step(catalog, step);
    }
    analyzer.on_summary(catalog, {});
    return figures_of("run" + std::to_string(run.start), analyzer.finish(), batches, Grouping::op);
}

std::vector<int64_t> steady(int64_t ns, size_t steps = 8) { return std::vector<int64_t>(steps, ns); }

/// A steady run for each time, `apart` from each other.
Runs side(const std::vector<int64_t>& times, int64_t start, int64_t apart = 2) {
    Runs runs;
    for (const int64_t ns : times) runs.push_back(run_of({steady(ns), std::exchange(start, start + apart)}));
    return runs;
}

Diff compare_one(const MadeUp& before, MadeUp after) {
    after.start = 1;
    return compare({run_of(before)}, {run_of(after)});
}

Change change_of(const Diff& diff, const Measure& measure) {
    for (const Change& change : diff.phases.at(0).changes) {
        if (change.measure == measure) return change;
    }
    throw std::out_of_range(measure.name);
}

const Measure token_time{Kind::time, "time"};

bool fails(const Diff& diff, std::string_view gate) { return check_gates(diff, {parse_gate(gate)}).at(0).failed; }

TEST(Diff, GivesTheChangeInTimeLinesCountsAndOps) {
    const Diff diff = compare_one({steady(1000)}, {.step_ns = steady(1200), .dispatches = 12, .op = "fused"});
    EXPECT_DOUBLE_EQ(*change_of(diff, token_time).share(), 0.2);
    EXPECT_EQ(change_of(diff, {Kind::line, "op"}).difference(), 200);
    EXPECT_FALSE(change_of(diff, {Kind::line, "host"}).significant());
    EXPECT_EQ(change_of(diff, {Kind::count, "dispatches"}).difference(), 2);
    EXPECT_TRUE(change_of(diff, {Kind::count, "dispatches"}).exact);
    EXPECT_EQ(change_of(diff, {Kind::op, "fused", "cpu"}).difference(), 1100);
    EXPECT_EQ(change_of(diff, {Kind::op, "matmul", "cpu"}).difference(), -900);
    EXPECT_EQ(diff.phases[0].changes.back().measure.name, "matmul");
}

TEST(Diff, TimeIsPerEmittedTokenSoALongerStepThatEmitsMoreIsFaster) {
    const Diff diff = compare_one({steady(1000)}, {.step_ns = steady(1500), .tokens = 3});
    EXPECT_EQ(change_of(diff, token_time).after, 500);
    EXPECT_EQ(change_of(diff, {Kind::step, "mean"}).after, 1500);
    EXPECT_FALSE(fails(diff, "0%"));
    EXPECT_THAT(diff.warnings, Contains(HasSubstr("work differs")));
}

TEST(Diff, MergingBatchesLosesNoStep) {
    std::vector<int64_t> times(1001);
    std::iota(times.begin(), times.end(), 1000);
    const RunFigures run = run_of({times});
    const auto& figures = run.phases[index_of(Phase::decode)].figures;
    EXPECT_EQ(figures.at(token_time).value, 1500);
    EXPECT_EQ(figures.at({Kind::op, "matmul", "cpu"}).value, 1400);
    EXPECT_LE(figures.at(token_time).residuals.size(), StepBatches::most_batches);
}

TEST(Diff, ListsOnlyTheSettingsThatDiffer) {
    const Diff diff = compare_one({steady(1000)}, {.step_ns = steady(1000), .threads = "4"});
    ASSERT_EQ(diff.settings.size(), 1U);
    EXPECT_EQ(diff.settings[0].name, "threads");
    EXPECT_THAT(diff.settings[0].after, ElementsAre("4"));
}

TEST(Diff, PairedRunsGetStudentsInterval) {
    // Differences of 100 to 500: a standard error of 70.71, and t = 2.776 for four degrees of freedom.
    const Diff diff = compare(side({1000, 9000, 2000, 7000, 4000}, 0), side({1100, 9200, 2300, 7400, 4500}, 1));
    EXPECT_NEAR(change_of(diff, token_time).interval->low, 103.7, 0.1);
    EXPECT_NEAR(change_of(diff, token_time).interval->high, 496.3, 0.1);
    EXPECT_THAT(diff.warnings, IsEmpty());
}

TEST(Diff, RunsThatDidNotAlternateGetWelchsIntervalAndAWarning) {
    // Each side's variance is 25000: a standard error of 100, and t = 2.306 for eight degrees of freedom.
    const Diff diff = compare(side({1100, 1200, 1300, 1400, 1500}, 0), side({1200, 1300, 1400, 1500, 1600}, 100));
    EXPECT_NEAR(change_of(diff, token_time).interval->high, 100 + 230.6, 0.1);
    EXPECT_THAT(diff.warnings, ElementsAre(HasSubstr("did not alternate")));
}

TEST(Diff, RunsArePairedByStartTimeInWhateverOrderTheyAreGiven) {
    // Before at 6, 3 and 0; after at 1, 2 and 7: each pair is adjacent, whichever side came first.
    const Diff diff = compare(side({3000, 2000, 1000}, 6, -3),
                              {run_of({steady(1010), 1}), run_of({steady(3010), 7}), run_of({steady(2010), 2})});
    EXPECT_EQ(diff.sides.alternated, true);
    EXPECT_EQ(change_of(diff, token_time).interval->low, 10);
    EXPECT_THAT(diff.warnings, ElementsAre(HasSubstr("Too few runs")));
}

TEST(Diff, ASideWithRunsToSpareGivesTheNearest) {
    const Sides sides = pair_runs(side({1000, 1000, 1000, 1000}, 0, 10), side({1000, 1000}, 11, 20));
    EXPECT_THAT(sides.pairs, ElementsAre(Pair(1, 0), Pair(3, 1)));
}

TEST(Diff, RunsWithNoStartTimeKeepTheirOrderWithAWarning) {
    Runs before = side({2000, 1000}, 4, -4);
    before[1].start_ns = no_time;
    const Diff diff = compare(before, side({2010, 1010}, 1));
    EXPECT_EQ(change_of(diff, token_time).interval->high, 10);
    EXPECT_THAT(diff.warnings, Contains(HasSubstr("no start time")));
}

TEST(Diff, OneRunsIntervalCoversTheTruthThoughNeighbouringStepsCorrelate) {
    std::mt19937_64 random{1};
    const auto correlated = [&](size_t steps) {
        std::vector<int64_t> times;
        for (double noise = 0; times.size() < steps;) {
            noise = 0.9 * noise + static_cast<double>(random() % 2001) - 1000;
            times.push_back(100'000 + static_cast<int64_t>(noise));
        }
        return times;
    };
    int false_alarms = 0;
    int caught = 0;
    for (size_t trial = 0; trial < 200; ++trial) {
        std::vector<int64_t> after = correlated(256 + trial % 2);
        false_alarms += change_of(compare_one({correlated(256)}, {after}), token_time).significant();
        for (int64_t& ns : after) ns += 5000;
        caught += change_of(compare_one({correlated(256)}, {after}), token_time).significant();
    }
    // Taking the steps as independent would raise about 130.
    EXPECT_LE(false_alarms, 16);
    EXPECT_GE(caught, 190);
}

TEST(Diff, ADriftThatBothRunsShareIsNoNoise) {
    std::vector<int64_t> before;
    std::vector<int64_t> after;
    for (int64_t i = 0; i < 64; ++i) {
        before.push_back(1000 + 100 * i);
        after.push_back(1010 + 100 * i);
    }
    EXPECT_NEAR(change_of(compare_one({before}, {after}), token_time).interval->low, 10, 1e-6);
}

TEST(Gate, FourOfFivePairsOverTheLimitFailAndThreeDoNot) {
    const Runs before = side({1000, 1000, 1000, 1000, 1000}, 0);
    EXPECT_TRUE(fails(compare(before, side({1060, 1060, 500, 1060, 1060}, 1)), "5%"));
    EXPECT_FALSE(fails(compare(before, side({3000, 3000, 1050, 3000, 1000}, 1)), "5%"));
}

TEST(Gate, OtherNumbersOfPairsNeedAsSureAMajority) {
    // Tails of the binomial: 2 of 3 is 0.5, 3 of 4 is 0.31, 5 of 6 is 0.11, 7 of 10 is 0.17, and 13 of 20 is 0.13.
    const std::map<size_t, size_t> needed{{2, 2}, {3, 3}, {4, 4}, {5, 4}, {6, 5}, {10, 7}, {20, 13}};
    for (const auto& [pairs, expected] : needed) EXPECT_EQ(pairs_needed(pairs), expected) << pairs;
}

TEST(Gate, WithOneRunASideTheWholeIntervalMustBeOverTheLimit) {
    EXPECT_TRUE(fails(compare_one({steady(1000)}, {steady(1100)}), "5%"));
    EXPECT_FALSE(fails(compare_one({steady(1000)}, {{1000, 1000, 1800, 1000, 1000, 1000, 1000, 1000}}), "5%"));
}

TEST(Gate, OneStepIsJudgedOnItsValue) {
    const GateResult result = check_gates(compare_one({steady(1000, 1)}, {steady(2000, 1)}), {parse_gate("5%")}).at(0);
    EXPECT_TRUE(result.failed);
    EXPECT_EQ(result.rule, GateResult::Rule::value);
}

/// A decode that stays the same, and a prefill of one step.
std::vector<GateResult> gates_with_prefill(int64_t before_ns, int64_t after_ns, std::string_view gate) {
    const auto run = [](int64_t prefill_ns, int64_t start) {
        RunFigures both = run_of({steady(1000), start});
        both.phases[index_of(Phase::prefill)] =
            run_of({.step_ns = {prefill_ns}, .phase = Phase::prefill}).phases[index_of(Phase::prefill)];
        return both;
    };
    return check_gates(compare({run(before_ns, 0)}, {run(after_ns, 1)}), {parse_gate(gate)});
}

TEST(Gate, OneThatNamesNoPhaseCoversThePrefillToo) {
    const std::vector<GateResult> results = gates_with_prefill(1000, 6600, "5%");
    ASSERT_EQ(results.size(), 2U);
    EXPECT_FALSE(results[0].failed);
    EXPECT_TRUE(results[1].failed && results[1].phase == Phase::prefill);
    EXPECT_EQ(gates_with_prefill(1000, 6600, "decode.time=5%").size(), 1U);
}

TEST(Gate, OneShortStepThatIsSomewhatSlowerDecidesNothing) {
    EXPECT_TRUE(gates_with_prefill(1000, 1300, "5%").at(1).undecided);
    EXPECT_TRUE(gates_with_prefill(1'000'000'000, 1'400'000'000, "5%").at(1).failed);
    EXPECT_FALSE(gates_with_prefill(1000, 1040, "5%").at(1).undecided);
}

TEST(Gate, RunsThatStopWhenTheyLikeNeedThreePairsAndAClearInterval) {
    const auto gate = [](const std::vector<int64_t>& after) {
        Sides sides = pair_runs(side(std::vector<int64_t>(after.size(), 1000), 0), side(after, 1));
        sides.is_sequential = true;
        const GateResult result = check_gates(compare(std::move(sides)), {parse_gate("5%")}).at(0);
        return std::pair{result.failed, result.undecided};
    };
    EXPECT_THAT(gate({2000, 2000}), Pair(false, true));
    EXPECT_THAT(gate({2000, 2010, 1990}), Pair(true, false));
    EXPECT_THAT(gate({1100, 1300, 1200}), Pair(false, true));
    EXPECT_THAT(gate({1000, 1001, 999}), Pair(false, false));
}

TEST(Gate, CountsAreJudgedExactly) {
    const Diff diff = compare_one({steady(1000)}, {.step_ns = steady(500), .dispatches = 11});
    EXPECT_TRUE(fails(diff, "dispatches=0"));
    EXPECT_TRUE(fails(diff, "decode.dispatches=9.9%"));
    EXPECT_FALSE(fails(diff, "dispatches=10%"));
    EXPECT_TRUE(fails(compare_one({.step_ns = steady(1000), .dispatches = 0}, {steady(1000)}), "dispatches=900%"));
}

TEST(Gate, OneThatSeesNothingIsAnErrorAndNeverAPass) {
    const Diff diff = compare_one({steady(1000)}, {steady(1000)});
    EXPECT_THAT([&] { fails(diff, "barriers=0%"); }, ThrowsMessage<Error>(HasSubstr("time, dispatches")));
    EXPECT_THAT([&] { fails(diff, "prefill.time=5%"); }, ThrowsMessage<Error>(HasSubstr("no run has prefill")));

    RunFigures before = run_of({steady(1000)});
    const RunFigures only_warmed_up = run_of({.step_ns = steady(1000), .start = 1, .phase = Phase::other});
    EXPECT_THAT([&] { compare({before}, {only_warmed_up}); }, ThrowsMessage<Error>(HasSubstr("no phase in common")));
    before.phases[index_of(Phase::other)] = only_warmed_up.phases[index_of(Phase::other)];
    EXPECT_THAT([&] { fails(compare({before}, {only_warmed_up}), "5%"); },
                ThrowsMessage<Error>(HasSubstr("none in run1")));
}

TEST(Gate, RefusesALimitThatIsNotAPercentage) {
    for (const char* text : {"", "5", "0.05", "-1%", "nan%", "inf%", "5%%", "=5%", "time=", "time", "5 %"}) {
        EXPECT_THROW(parse_gate(text), Error) << text;
    }
}

TEST(Diff, TheStepInWhichARunStoppedIsNoSpeedUp) {
    const auto before_of = [](const std::vector<int64_t>& step_ns, const Measure& measure) {
        return change_of(compare_one({.step_ns = step_ns, .incomplete = {200}}, {steady(1000)}), measure).before;
    };
    EXPECT_EQ(before_of({1000, 200}, {Kind::time, "time"}), 1000);
    EXPECT_EQ(before_of({1000, 200}, {Kind::step, "p50"}), 1000);
    // A step that a loss hit still has its whole time, and a run may have little else.
    EXPECT_EQ(before_of({200, 1000}, {Kind::time, "time"}), 600);
    EXPECT_EQ(before_of({1100, 200, 200}, {Kind::time, "time"}), 500);
}

}  // namespace
}  // namespace ptk
