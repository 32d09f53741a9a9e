#include <gtest/gtest.h>

#include "analysis/requests/tracker.hpp"
#include "support/made_up_events.hpp"

namespace ptk {
namespace {

using namespace made_up;

constexpr int64_t id = 77;
Mark joined() { return {0, MarkKind::request_joined, no_index, {id}}; }
Mark first_token(int64_t at_ns, int64_t waited_ns) {
    return {at_ns, MarkKind::request_first_token, no_index, {id, 1, waited_ns}};
}
Mark token(int64_t at_ns, int64_t before) { return {at_ns, MarkKind::request_token, no_index, {id, 1, before}}; }

struct Requests : testing::Test {
    void run(int64_t begin_ns, int64_t end_ns, Phase phase, std::vector<Mark> marks, uint32_t lane = 0) {
        Step made = step(begin_ns, end_ns, phase, lane);
        made.marks = std::move(marks);
        tracker.add(names, made, {begin_ns, end_ns}, counted);
    }

    Catalog names = catalog();
    RequestTracker tracker{SIZE_MAX};
    bool counted = true;
};

TEST_F(Requests, EveryInstantBetweenTwoTokensHasOneCause) {
    names.lanes[1].role = Role::draft;
    run(0, 100, Phase::prefill, {joined(), first_token(90, 95)});
    run(100, 400, Phase::prefill, {});
    run(405, 425, Phase::decode, {});
    run(425, 432, Phase::decode, {}, 1);
    run(432, 482, Phase::decode, {joined(), token(480, 1)});
    run(482, 682, Phase::mixed, {joined(), token(682, 2), {690, MarkKind::request_ended, no_index, {id, 3, 300}}});
    const RequestReport report = tracker.finish(names).lanes.at(0);
    EXPECT_EQ(report.longest, (WaitTimes{10 + 48, 0, 300, 20, 7, 5}));
    EXPECT_EQ(report.waits, (WaitTimes{10 + 48 + 2, 200, 300, 20, 7, 5}));
    EXPECT_EQ(report.inter_token_ns->p50, 202);
    EXPECT_EQ(report.inter_token_ns->max, 390);
    EXPECT_EQ(report.first_token_ns->max, 95);
    EXPECT_EQ(report.per_output_token_ns->max, 300);
    EXPECT_EQ(report.output_tokens, 3U);
    EXPECT_EQ(report.finished, 1U);
}

TEST_F(Requests, AnEndThatIsLearntOfLateTakesBackTheWaitsSinceIt) {
    run(0, 100, Phase::prefill, {joined(), first_token(100, 100)});
    run(100, 110, Phase::decode, {joined(), token(110, 1)});
    run(110, 500, Phase::decode, {});
    run(900, 950, Phase::prefill, {{110, MarkKind::request_ended, no_index, {id, 2, 10}}});
    const RequestRow row = tracker.finish(names).rows.at(0);
    EXPECT_EQ(std::tuple(row.latency_ns(), total_of(row.waits), row.end.step), std::tuple(110, 110, 1U));
}

TEST_F(Requests, ARowAddsUpToItsLatencyByCause) {
    names.lanes[0].settings["slots"] = "1";
    const auto of = [](int64_t request, int64_t at_ns, MarkKind kind, int64_t second = 0, int64_t third = 0) {
        return Mark{at_ns, kind, no_index, {request, second, third}};
    };
    using enum MarkKind;
    run(0, 100, Phase::decode,
        {of(1, 0, request_joined), of(1, 100, request_token, 1, 5), of(1, 100, request_ended, 6)});
    run(110, 200, Phase::prefill,
        {of(id, 110, request_joined, 80), of(id, 200, request_prompt, 3, 9), first_token(200, 170),
         of(id, 200, request_preempted)});
    run(200, 260, Phase::decode, {});
    run(260, 300, Phase::prefill, {joined(), token(300, 1)});
    run(300, 310, Phase::decode,
        {joined(), token(310, 2), of(id, 310, request_ending, 1, 280), of(id, 310, request_ended, 3),
         of(2, 305, request_ending, 3, 55), of(2, 305, request_ended)});
    const std::vector<RequestRow> rows = tracker.finish(names).rows;
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_FALSE(rows[0].queue_ns() || rows[0].first_token_ns());
    const RequestRow& row = rows[1];
    EXPECT_EQ(row.waits, (WaitTimes{10, 0, 0, 0, 0, 0, 100, 80, 90}));
    EXPECT_EQ(total_of(row.waits), row.latency_ns());
    EXPECT_EQ(std::tuple(row.without_slot_ns, row.stall_ns, row.stall_cause, row.ending),
              std::tuple(70, 100, Wait::preempted, Ending::stop));
    EXPECT_EQ(std::tuple(row.first_token_ns(), row.cached_tokens, row.prompt_tokens), std::tuple(170, 3U, 9U));
    EXPECT_EQ(std::tuple(rows[2].queue_ns(), rows[2].latency_ns(), rows[2].ending),
              std::tuple(55, 55, Ending::cancelled));
}

TEST_F(Requests, ItsFirstTokenGivesTheArrivalThatItsJoinLacks) {
    run(50, 100, Phase::prefill, {joined(), first_token(100, 80)});
    const RequestRow row = tracker.finish(names).rows.at(0);
    EXPECT_EQ(std::tuple(row.queue_ns(), row.first_token_ns(), total_of(row.waits)), std::tuple(30, 80, 80));
}

TEST_F(Requests, OneThatNeverEndsStillHasATimePerToken) {
    run(0, 100, Phase::prefill, {joined(), first_token(100, 100)});
    run(100, 130, Phase::decode, {joined(), token(130, 1)});
    run(130, 180, Phase::decode, {joined(), token(180, 2)});
    const RequestReport report = tracker.finish(names).lanes.at(0);
    EXPECT_EQ(report.finished, 0U);
    EXPECT_EQ(report.per_output_token_ns.value_or(Quantiles{}).max, 40);
}

TEST_F(Requests, AnotherModelsStepsHoldNothingUp) {
    run(0, 100, Phase::prefill, {joined(), first_token(100, 100)});
    run(100, 900, Phase::prefill, {}, 1);
    run(110, 150, Phase::decode, {joined(), token(150, 1)});
    EXPECT_EQ(tracker.finish(names).lanes.at(0).waits, (WaitTimes{40, 0, 0, 0, 0, 10}));
}

TEST_F(Requests, TokensOutsideAnyStepMayBeHeardOfFirst) {
    tracker.add_unattributed({.marks = {first_token(105, 105), token(215, 1)}});
    run(0, 100, Phase::prefill, {joined()});
    run(110, 210, Phase::decode, {joined()});
    EXPECT_EQ(tracker.finish(names).lanes.at(0).waits, (WaitTimes{100, 0, 0, 0, 0, 10}));
}

TEST_F(Requests, ALostTokenIsNotTakenForAStall) {
    run(0, 10, Phase::decode, {joined(), token(10, 5)});
    run(10, 20, Phase::decode, {joined(), token(20, 6)});
    run(900, 910, Phase::decode, {joined(), token(910, 95)});
    const RequestReport report = tracker.finish(names).lanes.at(0);
    EXPECT_EQ(report.gaps, 1U);
    EXPECT_EQ(report.inter_token_ns->max, 10);
    EXPECT_FALSE(report.first_token_ns);
}

TEST_F(Requests, OnlyTheTokensOfTheChosenStepsCount) {
    for (int64_t i = 0; i < 5; ++i) {
        counted = i == 2 || i == 3;
        run(10 * i, 10 * i + 10, Phase::decode, {joined(), token(10 * i + 9, i + 1)});
    }
    const RequestReport report = tracker.finish(names).lanes.at(0);
    EXPECT_EQ(report.output_tokens, 2U);
    EXPECT_EQ(report.waits, (WaitTimes{20}));
}

}  // namespace
}  // namespace ptk
