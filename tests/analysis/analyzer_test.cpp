#include "analysis/report/analyzer.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "support/made_up_events.hpp"

namespace ptk {
namespace {

using namespace made_up;

Report analyse(const Catalog& names, const std::vector<Step>& steps, const AnalysisOptions& options = {}) {
    Analyzer analyzer{options};
    for (const Step& each : steps) analyzer.on_step(names, each);
    analyzer.on_summary(names, {});
    return analyzer.finish();
}

const PhaseReport& decode_of(const Report& report) {
    return report.lanes.at(*report.main_lane).phases[index_of(Phase::decode)];
}

TEST(Analyzer, TheLedgerCoversOnlyFullyTimedStepsAndTheTotalsCoverAll) {
    std::vector steps{step(0, 100), step(100, 300), step(300, 700)};
    for (Step& each : steps) {
        add(each, Line::op, main_thread, each.begin_ns, each.begin_ns + 60);
        each.counts = {{1, 5}};
    }
    steps[1].sampled_out = true;
    steps[2].incomplete = true;
    const Report report = analyse(catalog(), steps);
    const PhaseReport& decode = decode_of(report);
    EXPECT_EQ(decode.wall_ns, 700);
    EXPECT_EQ(decode.counts[1], 15U);
    EXPECT_EQ(decode.counts[2], std::nullopt);
    EXPECT_EQ(decode.timed_wall_ns, 100);
    EXPECT_EQ(decode.lines[Line::op], 60);
    EXPECT_EQ(decode.measured_lines, bit_of(Line::op) | bit_of(Line::host));
    EXPECT_EQ(decode.sites.at(0).count, 1U);
}

TEST(Analyzer, DraftPassesCountAgainstTheMainLanesRate) {
    Catalog names = catalog();
    names.lanes[1].role = Role::draft;
    std::vector steps{step(0, 100, Phase::prefill), step(100, 130, Phase::prefill, 1), step(130, 930, Phase::decode, 1),
                      step(930, 1130)};
    steps[3].output_tokens = 3;
    const Report report = analyse(names, steps);
    ASSERT_EQ(report.main_lane, 0U);
    EXPECT_EQ(report.lanes[0].phases[index_of(Phase::prefill)].draft_ns, 30);
    EXPECT_DOUBLE_EQ(*tokens_per_second(Phase::decode, decode_of(report)), 3 / 1000e-9);
}

TEST(Analyzer, ADraftPassInsideItsMainStepIsNotCountedTwice) {
    Catalog names = catalog();
    names.lanes[1].role = Role::draft;
    EXPECT_EQ(decode_of(analyse(names, {step(0, 100), step(10, 40, Phase::decode, 1)})).draft_ns, 0);
}

TEST(Analyzer, ARangeLeavesOtherStepsOutButStillWaitsForThem) {
    std::vector steps{step(0, 10), step(10, 200), step(200, 300)};
    add(steps[0], Line::op, first_queue, 0, 50);
    const Report report = analyse(catalog(), steps, {.range = {1, 1}});
    EXPECT_EQ(report.total_steps, 3U);
    EXPECT_EQ(decode_of(report).wall_ns, 150);
    EXPECT_EQ(decode_of(report).backlog_ns, 40);
}

TEST(Analyzer, ADevicesBusyTimeIsTheUnionOfItsQueues) {
    Step made = step(0, 10);
    add(made, Line::op, first_queue, 0, 60);
    add(made, Line::op, second_queue, 40, 100);
    add(made, Line::transfer, second_queue, 150, 160);
    const DeviceReport device = analyse(catalog(), {made}).devices.at(0);
    EXPECT_EQ(device.busy_ns, 110);
    EXPECT_EQ(device.span_ns, 160);
}

TEST(Analyzer, PairedStepsGiveTheOverheadDespiteDrift) {
    std::vector<Step> steps;
    for (int64_t pair = 0, ns = 0; pair < 20; ++pair) {
        const int64_t plain_ns = 1000 * (pair + 1);
        steps.push_back(step(ns, ns + plain_ns * 102 / 100));
        steps.push_back(step(steps.back().end_ns, steps.back().end_ns + plain_ns));
        steps.back().sampled_out = true;
        ns = steps.back().end_ns;
    }
    const Overhead overhead = *decode_of(analyse(catalog(), steps)).overhead;
    EXPECT_EQ(overhead.pairs, 20U);
    EXPECT_NEAR(overhead.share.value, 0.02, 1e-9);
}

TEST(Grouping, JoinsAWeightAcrossLayers) {
    Catalog names = catalog();
    names.sites = {{Line::op, "MUL_MAT", "", "blk.1.up.weight", "", 1},
                   {Line::op, "MUL_MAT", "", "blk.11.up.weight", "", 11},
                   {Line::op, "ADD", "", "", "", 1}};
    const std::vector<SiteTotals> sites{{{1, 30}, 0, 0}, {{1, 20}, 1, 0}, {{1, 5}, 2, 0}};
    const auto summary = [&](Grouping grouping) {
        std::string text;
        for (const Row& row : group_ops(names, sites, grouping))
            text += row.name + '=' + std::to_string(row.total_ns) + ' ';
        return text;
    };
    EXPECT_EQ(summary(Grouping::op), "MUL_MAT=50 ADD=5 ");
    EXPECT_EQ(summary(Grouping::weight), "blk.*.up.weight=50 (ADD)=5 ");
    EXPECT_EQ(summary(Grouping::layer), "layer 1=35 layer 11=20 ");
}

TEST(Statistics, QuantilesAreByNearestRank) {
    std::vector<int64_t> values(200);
    std::iota(values.rbegin(), values.rend(), 1);
    const Quantiles quantiles = quantiles_of(values);
    EXPECT_EQ(std::tuple(quantiles.p50, quantiles.p90, quantiles.p99, quantiles.max), std::tuple(100, 180, 198, 200));
}

TEST(Statistics, TheMediansIntervalMatchesTheSignTestsTable) {
    std::vector<double> values(100);
    std::iota(values.begin(), values.end(), 1);
    const Estimate median = *median_of(values);
    EXPECT_EQ(std::tuple(median.low, median.value, median.high), std::tuple(40.0, 50.5, 61.0));
    EXPECT_FALSE(median_of({1, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace ptk
