#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using namespace pertoken;
using pertoken::Phase;
using testing::HasSubstr;
using testing::Not;

TEST(Sharing, AReaderOfTheSegmentSeesWhatTheProcessSees) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    set_enabled(true);
    on_threads(3, [](int thread) {
        const Step step{Lane{"tiny"}, Phase::decode};
        count(Count::commits);
        Counter{"c", {.labels = {{"thread", std::to_string(thread)}}}}.add(thread);
        Gauge{"g"}.add(0.5);
        Histogram{"h"}.record(1000 << thread);
        ReadTracker{"experts", 3}.ticket(thread, 0, ReadSource::demand, 8).measure([] { return 8; });
    });
    EXPECT_EQ(Gauge{"c"}.status(), Status::name_clash);
    EXPECT_EQ(segment.prometheus(), snapshot().prometheus().c_str());
    EXPECT_THAT(segment.prometheus(), AllOf(HasSubstr("\ng 1.5\n"), HasSubstr("\nh_sum 7000\n")));
}

TEST(Sharing, LateAndAmongRunningThreadsLosesNothing) {
    const SharedSegment segment;
    const Counter counter{"c"};
    const Gauge gauge{"g"};
    const Histogram histogram{"h"};
    const ReadTracker tracker{"experts", 1};
    set_enabled(true);
    std::atomic<uint64_t> rounds = 0;
    std::atomic<bool> shared = false;
    std::latch running{3};
    const auto record = [&] {
        PERTOKEN_SPAN(encode, "work");
        counter.inc();
        gauge.add(1);
        histogram.record(3);
        tracker.ticket(0, 0, ReadSource::demand, 1).finish(1);
        rounds.fetch_add(1, std::memory_order_relaxed);
    };
    on_threads(1, [&](int) { record(); });
    record();
    on_threads(4, [&](int thread) {
        if (thread == 0) {
            running.wait();
            EXPECT_TRUE(share());
            shared = true;
            return;
        }
        record();
        running.count_down();
        while (!shared) record();
        for (int i = 0; i < 100 * (thread - 1); ++i) record();
    });
    const std::string total = " " + std::to_string(rounds) + "\n";
    const std::string text = segment.prometheus();
    EXPECT_EQ(text, snapshot().prometheus().c_str());
    for (const std::string name : {"\nc_total", "\ng", "\nh_count"}) EXPECT_THAT(text, HasSubstr(name + total));
    EXPECT_EQ(tracker.snapshot().total().completed_reads, rounds);
}

TEST(Sharing, ThatFailsSaysWhyAndLeavesEverythingWorking) {
    const SharedSegment segment;
    setenv("PERTOKEN_DIR", (std::string{getenv("PERTOKEN_DIR")} + "/no/such/folder").c_str(), 1);
    const Counter counter{"c"};
    counter.inc();
    EXPECT_FALSE(share());
    EXPECT_EQ(errno, ENOENT);
    counter.inc();
    EXPECT_EQ(counter.value(), 2U);
}

TEST(Fork, AChildKeepsItsHandlesAndStartsFromZero) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    set_enabled(true);
    const Counter counter{"c"};
    const Gauge gauge{"g"};
    const Histogram histogram{"h", {.bounds = {5}}};
    const ReadTracker tracker{"experts", 1};
    const auto record = [&](uint64_t amount) {
        const Step step{Phase::decode};
        counter.add(amount);
        gauge.add(static_cast<double>(amount));
        histogram.record(amount);
        tracker.ticket(0, 0, ReadSource::demand, amount).finish(1);
    };
    record(100);
    counter.reset();
    record_decision("parent", "s", "c");
    const Step open{Phase::prefill};
    const std::string before = segment.prometheus();
    in_child([&] {
        EXPECT_EQ(snapshot().find("g").gauge(), 0);
        open.end();
        record(3);
        EXPECT_EQ(counter.value(), 3U);
        EXPECT_EQ(tracker.snapshot().total().requested_bytes, 3U);
        EXPECT_TRUE(snapshot().decisions().empty());
        EXPECT_THAT(segment.prometheus(),
                    AllOf(HasSubstr("\nc_total 3\n"), HasSubstr("\ng 3\n"), HasSubstr("\nh_sum 3\n"),
                          HasSubstr("pertoken_steps_total{lane=\"0\",phase=\"decode\"} 1\n"),
                          HasSubstr("pertoken_steps_total{lane=\"0\",phase=\"prefill\"} 0\n")));
    });
    EXPECT_EQ(segment.prometheus(), before);
}

TEST(Fork, WhileAnotherThreadRegistersAndStepsDoesNotHangTheChild) {
    set_enabled(true);
    const std::jthread busy{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            const Step step{Phase::decode};
            Counter{"c"}.inc();
        }
    }};
    while (Counter{"c"}.value() < 2) std::this_thread::yield();
    for (int i = 0; i < 10; ++i) {
        in_child([] {
            const Step step{Phase::decode};
            Counter{"c"}.inc();
            EXPECT_EQ(Counter{"c"}.value(), 1U);
        });
    }
}

TEST(Threads, ThatComeAndGoReuseOneBlockAndKeepItsTotals) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    set_enabled(true);
    const Histogram histogram{"h"};
    for (int i = 0; i < 200; ++i) {
        on_threads(1, [&](int) {
            PERTOKEN_SPAN(host, "work");
            histogram.record(i);
        });
    }
    EXPECT_EQ(segment.thread_count(), 1U);
    EXPECT_EQ(segment.events(RecordType::thread_begin).size(), 200U);
    EXPECT_EQ(histogram.snapshot().sum(), 19'900U);
}

TEST(Threads, MayRecordFromTheirOwnDestructors) {
    static const Counter counter;
    pthread_key_t key{};
    pthread_key_create(&key, [](void*) { counter.add(10); });
    on_threads(3, [&](int) {
        struct Local {
            ~Local() { counter.add(100); }
        };
        thread_local const Local local;
        pthread_setspecific(key, &key);
        counter.inc();
    });
    EXPECT_EQ(counter.value(), 333U);
}

TEST(Limits, PastTheLastSeriesAHandleIsHarmlessAndTheLossCounted) {
    const Counter first{"first"};
    first.inc();
    uint32_t made = 1;
    while (Counter{"c", {.labels = {{"i", std::to_string(made)}}}}.status() == Status::ok) ++made;
    EXPECT_EQ(made, 32'704U);
    const Counter counter{"late"};
    const Histogram histogram{"late_histogram", {.bounds = {1}}};
    const ReadTracker tracker{"late", 1};
    EXPECT_EQ(counter.status(), Status::limit_reached);
    counter.add(1 << 20);
    histogram.record(5);
    tracker.ticket(0, 0, ReadSource::demand, 1).finish(1);
    EXPECT_EQ(counter.value(), 0U);
    EXPECT_EQ(histogram.snapshot().count(), 0U);
    EXPECT_EQ(Counter{"first"}.value(), 1U);
    EXPECT_EQ(losses("table_full"), 4U);
    EXPECT_THAT(snapshot().prometheus(), Not(HasSubstr("late")));
}

TEST(Limits, GaugesHistogramsAndNamesEachHaveOne) {
    const auto how_many = [](const auto& make) {
        uint32_t made = 0;
        while (make(made).status() == Status::ok) ++made;
        return made;
    };
    EXPECT_EQ(how_many([](uint32_t) { return Gauge{}; }), 16'383U);
    EXPECT_EQ(how_many([](uint32_t) { return Histogram{}; }), 4096U);
    EXPECT_EQ(how_many([](uint32_t i) { return Counter{"c" + std::to_string(i)}; }), 16'384U);
    EXPECT_EQ(losses("table_full"), 3U);
}

TEST(Limits, LongTextIsCutBetweenCharactersAndCounted) {
    std::string value = "x";
    for (int i = 0; i < 600; ++i) value += "é";
    Counter{"c", {.labels = {{"k", value}}}}.inc();
    EXPECT_EQ(snapshot().find("c", {{"k", value}}).label(0).value, value.substr(0, 1023));
    EXPECT_EQ(losses("text_cut"), 1U);
}

}  // namespace
}  // namespace ptk::test
