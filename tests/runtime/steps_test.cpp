#include <gmock/gmock.h>

#include <latch>

#include "runtime/probe_api/probe_api.hpp"
#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using namespace pertoken;
using pertoken::Phase;
using testing::HasSubstr;

uint64_t dispatches(StepId step) { return counts(step).value()[Count::dispatches]; }

Metric decode_metric(const char* name, const char* lane = "0") {
    return snapshot().find(name, {{"lane", lane}, {"phase", "decode"}});
}

TEST(Counts, SayThatTheyWereNeverEnabledAndAreNotZero) {
    count(Count::dispatches);
    const Step step{Phase::decode};
    EXPECT_FALSE(counts() || counts(step.id()));
    pertoken_counts values{.size = sizeof values};
    EXPECT_EQ(pertoken_counts_read(&values), PERTOKEN_NEVER_ENABLED);
    testing::internal::CaptureStderr();
    print_counts("token 1");
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("token 1: counts were never enabled"));
    EXPECT_TRUE(snapshot().metrics().empty());
}

TEST(Counts, RiseOnlyWhileOnAndStayReadableAfter) {
    set_enabled(true);
    count(Count::barriers, 2);
    set_enabled(false);
    count(Count::barriers, 5);
    EXPECT_EQ(counts().value()[Count::barriers], 2U);
}

TEST(Counts, ReadingAndResettingNeverDisturbAnExporterOrAStep) {
    const auto scrape = [] { return snapshot().find("pertoken_counts", {{"count", "dispatches"}}).counter(); };
    set_enabled(true);
    const Step step{Phase::decode};
    count(Count::dispatches, 10);
    EXPECT_EQ(scrape(), 10U);
    EXPECT_EQ(scrape(), 10U);
    reset_counts();
    count(Count::dispatches, 5);
    EXPECT_EQ(scrape(), 15U);
    EXPECT_EQ(counts().value()[Count::dispatches], 5U);
    EXPECT_EQ(dispatches(step.id()), 15U);
}

TEST(Counts, TheSummaryIsOneLineWithEveryCount) {
    set_enabled(true);
    count(Count::evals, 3);
    count(Count::blob_reads);
    count(register_count("kv_moves"), 7);
    EXPECT_STREQ(counts()->summary("token\n\x1b[2J").c_str(),
                 "token\\x0a\\x1b[2J: dispatches=0 barriers=0 commits=0 cold_allocs=0 residency_flushes=0 sync_waits=0 "
                 "sync_wait_ns=0 evals=3 item_reads=0 blob_reads=1 kv_moves=7");
}

TEST(Counts, PastTheLimitGetAHarmlessId) {
    set_enabled(true);
    EXPECT_EQ(register_count("commits"), Count::commits);
    for (int i = 0; i < 53; ++i) ASSERT_NE(register_count(std::to_string(i).c_str()), Count{});
    const Count extra = register_count("one too many");
    count(extra, 9);
    EXPECT_EQ(counts().value()[extra], 0U);
    EXPECT_EQ(losses("table_full"), 1U);
}

TEST(Counts, OnlyTheOutermostSyncSpanIsAWait) {
    set_enabled(true);
    const int64_t before = monotonic_ns();
    {
        PERTOKEN_SPAN(sync, "outer");
        PERTOKEN_SPAN(sync, "inner");
        sync_wait_since(now());
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    EXPECT_EQ(counts().value()[Count::sync_waits], 1U);
    EXPECT_GT(counts().value()[Count::sync_wait_ns], 1'900'000U);
    EXPECT_LT(counts().value()[Count::sync_wait_ns], (monotonic_ns() - before) * 1.05);
}

TEST(Counts, WaitsComeFromLapsAndFromAStartTimeToo) {
    set_enabled(true);
    Span span{PERTOKEN_SITE(encode, "build")};
    span.lap(PERTOKEN_SITE(sync, "first"));
    span.lap(PERTOKEN_SITE(sync, "second"));
    span.lap(PERTOKEN_SITE(sample, "pick"));
    sync_wait_since(now());
    sync_wait_since(pertoken::Ticks{});
    EXPECT_EQ(counts().value()[Count::sync_waits], 3U);
    EXPECT_EQ(losses("invalid_timestamp"), 1U);
}

TEST(Steps, TheOnlyOpenStepGetsTheCountsOfEveryThread) {
    set_enabled(true);
    count(Count::dispatches, 1000);
    const Step step{Phase::decode};
    count(Count::dispatches);
    on_threads(3, [](int) { count(Count::dispatches, 10); });
    step.end();
    count(Count::dispatches, 1000);
    EXPECT_EQ(dispatches(step.id()), 31U);
}

TEST(Steps, OfTwoOpenStepsEachGetsTheCountsOfItsOwnThreads) {
    set_enabled(true);
    const Step first{Lane{"a"}, Phase::decode};
    const Step second{Lane{"b"}, Phase::decode};
    const std::array ids{first.id(), second.id(), StepId{}};
    std::latch counted{3};
    on_threads(3, [&](int thread) {
        const JoinStep joined{ids[thread]};
        for (int i = 0; i < 1000 * (thread + 1); ++i) count(Count::dispatches);
        counted.arrive_and_wait();
    });
    count(Count::dispatches, 5);
    second.end();
    count(Count::dispatches, 7);
    first.end();
    EXPECT_EQ(dispatches(first.id()), 1007U);
    EXPECT_EQ(dispatches(second.id()), 2005U);
    EXPECT_EQ(counts().value()[Count::dispatches], 6012U);
}

TEST(Steps, LanesOnTheirOwnThreadsKeepExactTotals) {
    set_enabled(true);
    const std::array lanes{Lane{"a"}, Lane{"b"}, Lane{"c"}};
    on_threads(3, [&](int thread) {
        for (int i = 0; i < 2000; ++i) {
            const Step step{lanes[thread], Phase::decode, {2, 1}};
            PERTOKEN_SPAN(encode, "work");
            count(Count::dispatches, thread + 1);
            ASSERT_EQ(dispatches(step.id()), thread + 1U);
        }
    });
    for (const char* lane : {"1", "2", "3"}) {
        EXPECT_EQ(decode_metric("pertoken_steps", lane).counter(), 2000U);
        EXPECT_EQ(decode_metric("pertoken_input_tokens", lane).counter(), 4000U);
        EXPECT_EQ(decode_metric("pertoken_output_tokens", lane).counter(), 2000U);
        EXPECT_EQ(decode_metric("pertoken_step_duration_ns", lane).histogram().count(), 2000U);
    }
}

TEST(Steps, OneThatAnotherThreadEndsCountsOnce) {
    set_enabled(true);
    const Step step{Phase::decode};
    on_threads(4, [&](int) { step.end(); });
    EXPECT_EQ(pertoken_step_current().id, 0U);
    EXPECT_EQ(decode_metric("pertoken_steps").counter(), 1U);
    EXPECT_EQ(decode_metric("pertoken_step_duration_ns").histogram().count(), 1U);
}

TEST(Steps, APausedStepIsInTheTotalsAlreadyAndOnlyOnce) {
    set_enabled(true);
    const Step step{Phase::decode, {4, 0}};
    EXPECT_EQ(decode_metric("pertoken_steps").counter(), 0U);
    pertoken_private_step_pause(step.id(), ticks_now());
    EXPECT_EQ(decode_metric("pertoken_steps").counter(), 1U);
    EXPECT_EQ(decode_metric("pertoken_input_tokens").counter(), 4U);
    step.set_tokens({4, 2});
    EXPECT_EQ(decode_metric("pertoken_output_tokens").counter(), 2U);
    pertoken_private_step_pause(step.id(), ticks_now());
    step.end();
    EXPECT_EQ(decode_metric("pertoken_steps").counter(), 1U);
    EXPECT_EQ(decode_metric("pertoken_input_tokens").counter(), 4U);
    EXPECT_EQ(decode_metric("pertoken_output_tokens").counter(), 2U);
}

TEST(Steps, TokensThatAreTakenBackNeverLowerACounterAndEvenOutLater) {
    set_enabled(true);
    const Step drafted{Phase::decode, {5, 5}};
    drafted.end();
    drafted.set_tokens({5, 2});
    EXPECT_EQ(decode_metric("pertoken_output_tokens").counter(), 5U);
    Step{Phase::decode, {1, 4}}.end();
    EXPECT_EQ(decode_metric("pertoken_output_tokens").counter(), 6U);
}

TEST(Steps, OneThatIsLongOverIsForgotten) {
    set_enabled(true);
    const Step old{Phase::decode};
    old.end();
    for (int i = 0; i < 2048; ++i) Step{Phase::decode}.end();
    old.set_tokens({1, 100});
    EXPECT_FALSE(counts(old.id()));
    EXPECT_EQ(losses("late_event"), 1U);
    EXPECT_EQ(decode_metric("pertoken_output_tokens").counter(), 2049U);
}

TEST(Steps, PastTheLimitOnOpenOnesAreCountedAsLost) {
    set_enabled(true);
    std::vector<Step> open;
    open.reserve(2049);
    for (int i = 0; i < 2049; ++i) open.emplace_back(Phase::decode);
    EXPECT_NE(open[2047].id().id, 0U);
    EXPECT_EQ(open.back().id().id, 0U);
    EXPECT_EQ(losses("table_full"), 1U);
}

TEST(Steps, AForkedChildKnowsNoneOfItsParentsAndHasTheWholeTable) {
    set_enabled(true);
    const Step parents{Phase::decode};
    in_child([&] {
        EXPECT_FALSE(counts(parents.id()));
        std::vector<Step> open;
        open.reserve(2048);
        for (int i = 0; i < 2048; ++i) EXPECT_TRUE(counts(open.emplace_back(Phase::decode).id()));
        EXPECT_EQ(losses("table_full"), 0U);
    });
}

TEST(Steps, LanesPastTheLimitShareOneSeries) {
    set_enabled(true);
    for (int i = 0; i < 260; ++i) Step{Lane{"model"}, Phase::decode}.end();
    EXPECT_EQ(decode_metric("pertoken_steps", "255").counter(), 1U);
    EXPECT_EQ(decode_metric("pertoken_steps", "other").counter(), 5U);
}

TEST(Steps, ALaneThatIsStatedAgainHasOneCurrentDescription) {
    const Lane lane{"tiny"};
    pertoken_private_lane_restate(lane.handle(), "tiny", ptk::Role::draft);
    EXPECT_THAT(snapshot().prometheus(), HasSubstr("pertoken_lane_info{lane=\"1\",model=\"tiny\",role=\"main\"} 0\n"
                                                   "pertoken_lane_info{lane=\"1\",model=\"tiny\",role=\"draft\"} 1\n"));
}

TEST(Spans, ALapIsOneRecordAndASpanThatWasOpenWhenSwitchedOffStillEnds) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    { PERTOKEN_SPAN(host, "while off"); }
    set_enabled(true);
    {
        Span span{PERTOKEN_SITE(encode, "a")};
        span.lap(PERTOKEN_SITE(sample, "b"));
        set_enabled(false);
    }
    EXPECT_EQ(segment.definitions(DefinitionType::site).size(), 2U);
    EXPECT_EQ(segment.events(RecordType::span_begin).size(), 1U);
    EXPECT_EQ(aux_of(segment.events(RecordType::span_lap).at(0).back()), 1U);
    EXPECT_EQ(id_of(segment.events(RecordType::span_end).at(0).back()), make_site_id(Line::sample, 2));
}

TEST(Spans, AWaitAroundAnotherCountsOnceThoughBothAreReportedAfterwardsOnDifferentThreads) {
    set_enabled(true);
    const pertoken_site wait = pertoken_site_register(PERTOKEN_LINE_SYNC, "wait", -1);
    const auto outer_begin = std::chrono::steady_clock::now();
    const pertoken_step step = pertoken_step_begin({}, PERTOKEN_PHASE_DECODE, 1, 1);
    const pertoken_ticks outer = pertoken_now();
    on_threads(1, [&](int) {
        const pertoken_ticks inner = pertoken_now();
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
        pertoken_span_since(wait, inner, step);
    });
    pertoken_span_since(wait, outer, step);
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - outer_begin;
    pertoken_counts counts{.size = sizeof counts};
    ASSERT_EQ(pertoken_step_counts(step, &counts), PERTOKEN_OK);
    EXPECT_EQ(counts.values[PERTOKEN_COUNT_SYNC_WAITS], 1U);
    EXPECT_THAT(counts.values[PERTOKEN_COUNT_SYNC_WAIT_NS],
                testing::AllOf(testing::Ge(19'000'000U), testing::Le(elapsed.count() * 1.01)));
}

TEST(Steps, AStepThatItsThreadLeavesSaysNothingOfThatThreadsTimeOffTheCpu) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    set_enabled(true);
    for (const bool leaves : {true, false}) {
        const pertoken_step step = pertoken_step_begin({}, PERTOKEN_PHASE_DECODE, 1, 1);
        if (leaves) pertoken_step_join({});
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
        pertoken_step_join(step);
        pertoken_step_end(step);
        EXPECT_EQ(segment.events(RecordType::mark).size(), leaves ? 0U : 1U);
    }
}

}  // namespace
}  // namespace ptk::test
