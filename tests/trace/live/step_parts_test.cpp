#include "trace/live/watching/step_parts.hpp"

#include <gtest/gtest.h>

#include "support/made_up_events.hpp"

namespace ptk {
namespace {

/// A process with a catalog of its own, whose only site and count have its name.
struct JoinedProcess {
    JoinedProcess(const std::shared_ptr<PartBoard>& board, const std::string& name)
        : joiner{catalog, board, out, [] {}} {
        catalog.processes.push_back({.program = name});
        catalog.tracks.push_back({.name = "main"});
        catalog.site_index({.line = Line::op, .name = name});
    }

    void give(MarkKind kind, int64_t key, int64_t value) {
        Step step = made_up::step(100 * key, 100 * key + 90);
        step.events.push_back({step.begin_ns + 10, step.end_ns - 10, 0, 0});
        step.marks.push_back({step.begin_ns, kind, no_index, {key, value}});
        step.counts.push_back({catalog.count_index("dispatches"), 5});
        joiner.on_step(catalog, step);
    }

    SharedCatalog catalog;
    made_up::Collected out;
    StepJoiner joiner;
};

struct StepParts : testing::Test {
    static constexpr int64_t much_later_ns = 60'000'000'000;

    std::shared_ptr<PartBoard> board = std::make_shared<PartBoard>();
    JoinedProcess scheduler{board, "schedule"};
    JoinedProcess first{board, "first"};
    JoinedProcess second{board, "second"};
};

TEST_F(StepParts, AStepWaitsForEveryRankAndTakesTheirOpsUnderTheirOwnNames) {
    first.give(MarkKind::step_is_part, 1, 0);
    scheduler.give(MarkKind::step_has_parts, 1, 2);
    scheduler.joiner.deliver(1000);
    EXPECT_TRUE(scheduler.out.steps.empty());

    second.give(MarkKind::step_is_part, 1, 1);
    scheduler.joiner.deliver(1000);
    ASSERT_EQ(scheduler.out.steps.size(), 1);
    const Catalog& catalog = scheduler.out.catalog;
    std::vector<std::string> ops;
    for (const Event& event : scheduler.out.steps[0].events)
        ops.push_back(catalog.sites[event.site].name + " on " + catalog.tracks[event.track].name);
    EXPECT_EQ(ops, (std::vector<std::string>{"schedule on main", "first on rank 0, main", "second on rank 1, main"}));
    EXPECT_EQ(scheduler.out.steps[0].counts.at(0).value, 15);
    EXPECT_TRUE(first.out.steps.empty());
}

TEST_F(StepParts, AStepWhoseWorkerHasDiedComesLateAndIsIncomplete) {
    for (const int64_t key : {1, 2}) {
        scheduler.give(MarkKind::step_has_parts, key, 2);
        first.give(MarkKind::step_is_part, key, 0);
    }
    second.give(MarkKind::step_is_part, 1, 1);
    scheduler.joiner.deliver(much_later_ns);
    ASSERT_EQ(scheduler.out.steps.size(), 2);
    EXPECT_FALSE(scheduler.out.steps[0].incomplete);
    EXPECT_TRUE(scheduler.out.steps[1].incomplete);
}

TEST_F(StepParts, APartThatNoStepClaimsIsCounted) {
    first.give(MarkKind::step_is_part, 1, 0);
    first.joiner.deliver(1000);
    EXPECT_EQ(first.joiner.unclaimed(), 0);
    first.joiner.deliver(much_later_ns);
    EXPECT_EQ(first.joiner.unclaimed(), 1);
    EXPECT_TRUE(board->parts.empty());
}

}  // namespace
}  // namespace ptk
