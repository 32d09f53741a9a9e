#include "output/html/kept_steps.hpp"

#include <gmock/gmock.h>

#include <set>

namespace ptk {
namespace {

/// Steps that lengthen steadily, so that the spike at step 500 is far from the longest.
KeptPhase drifting_run(uint64_t steps) {
    const Catalog catalog{.sites = {{}}};
    Step step;
    step.events.resize(10);
    KeptPhase kept;
    for (uint64_t index = 0; index < steps; ++index) {
        const auto wall_ns = static_cast<int64_t>(1000 + index + (index == 500 ? 900 : 0));
        kept.add(catalog, step, {.index = index, .window = {0, wall_ns}}, 2000);
    }
    return kept;
}

TEST(KeptSteps, TheTypicalTheLongestAndAnEarlySpikeComeFirst) {
    PhaseReport report;
    report.step_ns.p50 = 6000;
    report.slow.slowest = {{.index = 500}};
    const KeptPhase kept = drifting_run(10'000);
    const std::vector<const KeptStep*> steps = kept.by_priority(report);
    EXPECT_NEAR(static_cast<double>(steps.at(0)->record.index), 5000, 100);
    EXPECT_EQ(steps.at(1)->record.index, 9999U);
    EXPECT_EQ(steps.at(2)->record.index, 500U);
    EXPECT_LE(steps.size() * 10, 2000U);
}

TEST(KeptSteps, TheSampleIsSpreadOverTheRunWhereverItIsCut) {
    const KeptPhase kept = drifting_run(10'000);
    const std::vector<const KeptStep*> steps = kept.by_priority({});
    std::set<uint64_t> tenths;
    for (size_t i = 0; i < 40; ++i) tenths.insert(steps.at(i)->record.index / 1000);
    EXPECT_EQ(tenths.size(), 10U);
}

TEST(KeptSteps, AShortRunKeepsEveryStepOnce) { EXPECT_EQ(drifting_run(90).by_priority({}).size(), 90U); }

}  // namespace
}  // namespace ptk
