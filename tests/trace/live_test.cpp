// The runtime and the reader together: a forked engine records, and this process reads its segment.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <csignal>
#include <cstring>
#include <functional>
#include <pertoken/pertoken.hpp>
#include <thread>

#include "runtime/probe_api/probe_api.hpp"
#include "support/made_up_events.hpp"
#include "support/scratch_folder.hpp"
#include "trace/live/watching/run_reader.hpp"
#include "trace/live/watching/segment_folder.hpp"

namespace ptk {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr auto decode = pertoken::Phase::decode;

class Live : public testing::Test {
protected:
    void record(const std::function<void()>& engine) const {
        const pid_t child = fork();
        if (child == 0) {
            setenv("PERTOKEN_DIR", folder.path().c_str(), 1);
            pertoken::set_enabled(true);
            if (pertoken::share()) engine();
            _exit(0);
        }
        waitpid(child, nullptr, 0);
    }
    void read() {
        reader.finish();
        got.on_summary(reader.catalog(), reader.summary());
    }
    void run(const std::function<void()>& engine) {
        record(engine);
        read();
    }
    std::vector<std::string> names(const std::vector<Event>& events) const {
        std::vector<std::string> found;
        found.reserve(events.size());
        for (const Event& event : events) found.push_back(got.catalog.sites[event.site].name);
        return found;
    }
    std::vector<std::string> names_in(size_t step) const { return names(got.steps.at(step).events); }

    ScratchFolder folder;
    made_up::Collected got;
    RunReader reader{folder.path(), "", true, got};
};

TEST_F(Live, TicksBecomeTheSystemsNanoseconds) {
    const int64_t before_ns = monotonic_ns();
    record([] {
        const pertoken::Step step{decode};
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
    });
    const int64_t after_ns = monotonic_ns();
    read();
    const Step& step = got.steps.at(0);
    EXPECT_GE(step.begin_ns, before_ns);
    EXPECT_LE(step.end_ns, after_ns);
    EXPECT_GE(step.end_ns - step.begin_ns, 19'990'000);
}

TEST_F(Live, LapsMeetExactly) {
    run([] {
        const pertoken::Step step{decode};
        pertoken::Span span{PERTOKEN_SITE(op, "first")};
        span.lap(PERTOKEN_SITE(sync, "second"));
        span.lap(PERTOKEN_SITE(op, "third"));
    });
    ASSERT_THAT(names_in(0), ElementsAre("first", "second", "third"));
    const std::vector<Event>& events = got.steps[0].events;
    EXPECT_EQ(events[0].end_ns, events[1].begin_ns);
    EXPECT_EQ(events[1].end_ns, events[2].begin_ns);
    EXPECT_THAT(got.steps[0].counts, Contains(CountValue{PERTOKEN_COUNT_SYNC_WAITS, 1}));
}

TEST_F(Live, AnEventGoesToTheStepItNamesElseItsThreadsElseTheOnlyOpenOne) {
    run([] {
        const auto on_another_thread = [](const auto& work) { std::thread{work}.join(); };
        const pertoken::Step first{pertoken::Lane{"one"}, decode};
        on_another_thread([] { PERTOKEN_SPAN(encode, "only open"); });
        const pertoken::Step second{pertoken::Lane{"two"}, decode};
        { PERTOKEN_SPAN(encode, "own"); }
        pertoken::span_since(PERTOKEN_SITE(encode, "named"), pertoken::now(), first.id());
        on_another_thread([] { PERTOKEN_SPAN(encode, "nobody's"); });
        on_another_thread([&] {
            const pertoken::JoinStep joined{first.id()};
            PERTOKEN_SPAN(encode, "joined");
        });
        second.end();
        PERTOKEN_SPAN(encode, "resumed");
    });
    EXPECT_THAT(names_in(0), ElementsAre("only open", "named", "joined", "resumed"));
    EXPECT_THAT(names_in(1), ElementsAre("own"));
    EXPECT_THAT(names(got.unattributed), ElementsAre("nobody's"));
    EXPECT_EQ(got.catalog.lanes[got.steps[1].lane].model, "two");
}

TEST_F(Live, ASpanAroundStepsIsCutAtTheirMarks) {
    run([] {
        PERTOKEN_SPAN(sample, "around");
        for (int i = 0; i < 2; ++i) {
            const pertoken::Step step{decode};
            usleep(100);
        }
    });
    ASSERT_EQ(got.steps.size(), 2U);
    for (const Step& step : got.steps) {
        ASSERT_EQ(step.events.size(), 1U);
        EXPECT_EQ(std::pair(step.events[0].begin_ns, step.events[0].end_ns), std::pair(step.begin_ns, step.end_ns));
    }
}

TEST_F(Live, AStepMayEndOnAnotherThreadAndGetItsTokensAfterwards) {
    run([] {
        const pertoken::Step step{pertoken::Phase::prefill};
        std::thread{[&] { step.end(); }}.join();
        { PERTOKEN_SPAN(encode, "after"); }
        step.set_tokens({12, 3});
    });
    ASSERT_EQ(got.steps.size(), 1U);
    EXPECT_EQ(std::pair(got.steps[0].input_tokens, got.steps[0].output_tokens), std::pair(12U, 3U));
    EXPECT_THAT(names(got.unattributed), ElementsAre("after"));
}

TEST_F(Live, AStepThatEndsWhereItPausedHasNothingFromAfterThat) {
    run([] {
        const pertoken_step step = pertoken_step_begin({}, PERTOKEN_PHASE_DECODE, 1, 1);
        pertoken::count(pertoken::Count::commits, 2);
        const Ticks paused = ticks_now();
        pertoken_private_step_pause(step, paused);
        usleep(100);
        { PERTOKEN_SPAN(transfer, "save state"); }
        pertoken::count(pertoken::Count::commits, 5);
        pertoken_private_step_end_at(step, paused);
    });
    EXPECT_THAT(names_in(0), IsEmpty());
    EXPECT_THAT(got.steps[0].counts, ElementsAre(CountValue{PERTOKEN_COUNT_COMMITS, 2}));
}

TEST(Assembly, APausedStepIsEndedWhenIdleButNotWhileItWaitsForADevice) {
    const Catalog catalog = made_up::catalog();
    made_up::Collected got;
    Assembler assembler{catalog, got, {.hold_times = {0, 0}, .end_paused_after_ns = 100}};
    Assembler::Thread& thread = assembler.thread(1, made_up::main_thread);
    const auto tell = [&](StepState state, int64_t at_ns) {
        assembler.update_step(thread, {.key = 1, .aux = {state, Phase::prefill, true, 0}, .at_ns = at_ns});
    };
    tell(StepState::begun, 0);
    tell(StepState::paused, 10);
    assembler.begin_span(thread, 1, index_of(Line::sync), 20);
    assembler.deliver(500);
    assembler.end_span(thread, 1, 900);
    tell(StepState::paused, 900);
    assembler.deliver(1001);
    EXPECT_EQ(got.steps.at(0).end_ns, 900);
}

TEST_F(Live, AfterAKillEveryFinishedStepIsThere) {
    run([] {
        for (int i = 0;; ++i) {
            const pertoken::Step step{decode};
            PERTOKEN_SPAN(op, "work");
            if (i == 7) raise(SIGKILL);
        }
    });
    EXPECT_EQ(got.steps.size(), 7U);
    EXPECT_THAT(got.summary.notes, ElementsAre(HasSubstr("never ended")));
}

TEST_F(Live, PastARingsSizeKeptAndLostAddUpAndNoDamagedStepIsTimed) {
    constexpr uint64_t spans = 200'000;
    run([] {
        for (int i = 0; i < 2; ++i) {
            const pertoken::Step step{decode};
            for (uint64_t n = 0; n < (i == 0 ? spans : 3); ++n) {
                PERTOKEN_SPAN(op, "work");
                pertoken::count(pertoken::Count::dispatches);
            }
        }
    });
    ASSERT_EQ(got.steps.size(), 2U);
    EXPECT_FALSE(got.steps[0].timed());
    EXPECT_THAT(got.steps[0].counts, ElementsAre(CountValue{PERTOKEN_COUNT_DISPATCHES, spans}));
    EXPECT_TRUE(got.steps[1].timed());
    EXPECT_EQ(got.steps[1].events.size(), 3U);
    // A span is two records. Also lost: the thread's announcement and the first step's three, and perhaps the begin
    // of a span whose end was kept.
    const uint64_t kept = got.unattributed.size() + got.steps[0].events.size();
    EXPECT_EQ(kept + (got.summary.losses["ring_overrun"] - 4 + 1) / 2, spans);
}

TEST_F(Live, ConcurrentLanesKeepTheirOwnEventsAndCounts) {
    run([] {
        std::barrier together{2};
        const auto work = [&](const char* model, uint64_t commits) {
            const pertoken::Lane lane{model};
            const pertoken::Site site{pertoken::Line::op, model};
            for (int i = 0; i < 50; ++i) {
                const pertoken::Step step{lane, decode};
                const pertoken::Span span{site};
                together.arrive_and_wait();
                pertoken::count(pertoken::Count::commits, commits);
            }
        };
        const std::jthread other{work, "a", 1};
        work("bb", 2);
    });
    ASSERT_EQ(got.steps.size(), 100U);
    for (const Step& step : got.steps) {
        const std::string& model = got.catalog.lanes[step.lane].model;
        EXPECT_THAT(names(step.events), ElementsAre(model));
        EXPECT_THAT(step.counts, ElementsAre(CountValue{PERTOKEN_COUNT_COMMITS, model.size()}));
    }
}

TEST_F(Live, AForkedChildIsAnotherProcessWithTheSameHandles) {
    run([] {
        const pertoken::Site site{pertoken::Line::op, "work"};
        const auto one_step = [&] {
            const pertoken::Step step{decode};
            const pertoken::Span span{site};
        };
        one_step();
        const pid_t child = fork();
        if (child == 0) one_step();
        waitpid(child, nullptr, 0);
    });
    ASSERT_EQ(got.steps.size(), 2U);
    EXPECT_NE(got.catalog.lanes[got.steps[0].lane].process, got.catalog.lanes[got.steps[1].lane].process);
    EXPECT_EQ(names_in(0), names_in(1));
}

TEST_F(Live, ASegmentThatIsTruncatedUnderTheReaderIsCountedAndDoesNoHarm) {
    record([] { const pertoken::Step step{decode}; });
    reader.poll();
    ASSERT_EQ(truncate(list_segment_folder(folder.path()).at(0).c_str(), 0), 0);
    read();
    EXPECT_GT(got.summary.losses["corrupt_input"], 0U);
    EXPECT_EQ(got.steps.size(), 1U);
}

TEST_F(Live, SettingsPastTheLimitAreCountedAndEarlierOnesMayStillChange) {
    run([] {
        const pertoken::Lane lane{"model"};
        for (int i = 0; i < 1030; ++i) lane.set(std::to_string(i), "first");
        lane.set("0", "second");
        const pertoken::Step step{lane, decode};
    });
    const auto& settings = got.catalog.lanes[got.steps.at(0).lane].settings;
    EXPECT_EQ(settings.size(), 1024U);
    EXPECT_EQ(settings.at("0"), "second");
    EXPECT_EQ(got.summary.losses["table_full"], 6U);
}

TEST_F(Live, ASpanFromYearsBeforeTheMachineStartedIsCountedAndLeftOut) {
    run([] {
        const pertoken::Step step{decode};
        const Ticks now = ticks_now();
        const Interval interval{.site = pertoken_site_register(PERTOKEN_LINE_OP, "old", -1),
                                .begin = Ticks{raw(now) - (uint64_t{1} << 60)},
                                .end = now};
        pertoken_private_record_interval(&interval);
    });
    EXPECT_THAT(names_in(0), IsEmpty());
    EXPECT_EQ(got.summary.losses["invalid_timestamp"], 1U);
}

TEST_F(Live, ASegmentOfAnotherVersionIsNamed) {
    std::string bytes(sizeof(SegmentHeader), '\0');
    const std::array<uint64_t, 2> start{segment_magic, 77};
    std::memcpy(bytes.data(), start.data(), sizeof start);
    File::replace(folder / "pertoken--1-1.segment").write(bytes);
    read();
    EXPECT_THAT(got.summary.notes, ElementsAre(HasSubstr("layout version 77")));
}

}  // namespace
}  // namespace ptk
