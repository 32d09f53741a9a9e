#include "analysis/ledger/ledger.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>
#include <set>

#include "support/made_up_events.hpp"

namespace ptk {
namespace {

using namespace made_up;

struct Expected {
    LineTimes lines{};
    LineTimes hidden{};
    std::vector<double> shares;
};

/// The events that apply at an instant: all of a device's, and the innermost of each thread's.
std::vector<size_t> applying(const Catalog& names, const Step& step, int64_t ns) {
    std::vector<size_t> found;
    for (size_t i = 0; i < step.events.size(); ++i) {
        const auto covers = [ns](const Event& e) {
            return e.begin_ns <= ns && ns < e.end_ns && e.flags != Event::in_flight;
        };
        const Event& event = step.events[i];
        bool applies = covers(event);
        for (size_t j = 0; j < step.events.size() && !names.tracks[event.track].is_device(); ++j) {
            const Event& other = step.events[j];
            if (other.track != event.track || !covers(other)) continue;
            if (other.begin_ns != event.begin_ns) {
                applies &= other.begin_ns < event.begin_ns;
            } else {
                applies &= other.end_ns != event.end_ns ? other.end_ns > event.end_ns : j <= i;
            }
        }
        if (applies) found.push_back(i);
    }
    return found;
}

/// The definition, read out for one nanosecond after another.
Expected oracle(const Catalog& names, const Step& step, const Window& window) {
    Expected expected;
    expected.shares.resize(step.events.size());
    const auto line_of = [&](size_t i) { return names.sites[step.events[i].site].line; };
    for (int64_t ns = window.begin_ns; ns < window.end_ns; ++ns) {
        std::vector<size_t> events = applying(names, step, ns);
        std::set<Line> lines;
        for (const size_t i : events) lines.insert(line_of(i));
        for (size_t i = 0; i < step.events.size(); ++i) {
            const Event& event = step.events[i];
            if (line_of(i) != Line::op || event.detail == no_index) continue;
            if (step.details[event.detail].submit_ns <= ns && ns < event.begin_ns) lines.insert(Line::gap);
        }
        const Line first = lines.empty() ? Line::host : *lines.begin();
        ++expected.lines[first];
        for (const Line line : lines) expected.hidden[line] += line != first && line != Line::gap;
        std::erase_if(events, [&](size_t i) { return line_of(i) != first; });
        for (const size_t i : events) expected.shares[i] += 1.0 / static_cast<double>(events.size());
    }
    return expected;
}

int64_t between(int64_t least, int64_t most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

/// Times are multiples of `grain`, so that ties are common.
Step random_step(int64_t tracks, int64_t grain) {
    Step made = step(0, 40 * grain);
    for (int64_t count = between(0, 12); count != 0; --count) {
        const auto track = static_cast<uint32_t>(between(0, tracks - 1));
        const int64_t begin_ns = between(-4, 42) * grain;
        const int64_t end_ns = begin_ns + between(0, 20) * grain;
        if (track >= first_queue) {
            const Line line = *rc::gen::element(Line::op, Line::op, Line::comm, Line::transfer);
            add(made, line, track, begin_ns, end_ns, between(0, 3) != 0 ? begin_ns - between(-2, 10) * grain : no_time);
        } else {
            const auto line = static_cast<Line>(between(0, line_count - 1));
            Event& event = add(made, line == Line::gap ? Line::op : line, track, begin_ns, end_ns);
            if (between(0, 9) == 0) event.flags = Event::in_flight;
        }
    }
    return made;
}

/// As a thread records them: inside one another, and each when it ends.
void add_nested_spans(Step& to, int64_t from_ns, int64_t until_ns, int depth) {
    for (int64_t count = depth == 0 ? 0 : between(0, 3); count != 0; --count) {
        const int64_t begin_ns = between(0, 1) == 0 ? from_ns : between(from_ns, until_ns);
        from_ns = between(0, 3) == 0 ? until_ns : between(begin_ns, until_ns);
        add_nested_spans(to, begin_ns, from_ns, depth - 1);
        add(to, *rc::gen::element(Line::op, Line::encode, Line::sync, Line::host), main_thread, begin_ns, from_ns);
    }
}

void check_against_oracle(const Step& made, double tolerance_ns) {
    static LedgerBuilder builder;
    const Catalog names = catalog();
    const Window window{between(0, 5), made.end_ns};
    const Ledger& ledger = builder.build(names, made, window);
    const Expected expected = oracle(names, made, window);
    RC_ASSERT(ledger.lines == expected.lines);
    RC_ASSERT(ledger.hidden == expected.hidden);
    int64_t op_shares = 0;
    for (size_t i = 0; i < made.events.size(); ++i) {
        // Whole nanoseconds cannot always be split evenly: each stretch of overlap may be off by a remainder.
        RC_ASSERT(std::abs(static_cast<double>(ledger.shares[i]) - expected.shares[i]) <= tolerance_ns);
        if (names.sites[made.events[i].site].line == Line::op) op_shares += ledger.shares[i];
    }
    RC_ASSERT(op_shares == ledger.lines[Line::op]);
}

TEST(Ledger, AgreesWithTheOracleOnOneThread) {
    EXPECT_TRUE(rc::check([] {
        for (int round = 0; round < 4; ++round) check_against_oracle(random_step(1, between(1, 5)), 0);
    }));
}

TEST(Ledger, AgreesWithTheOracleOnNestedSpans) {
    EXPECT_TRUE(rc::check([] {
        for (int round = 0; round < 4; ++round) {
            Step made = step(0, 100);
            add_nested_spans(made, -10, 110, 3);
            check_against_oracle(made, 0);
        }
    }));
}

TEST(Ledger, AgreesWithTheOracleAcrossThreadsAndQueues) {
    EXPECT_TRUE(rc::check([] {
        for (int round = 0; round < 8; ++round) check_against_oracle(random_step(between(2, 4), between(1, 5)), 12);
    }));
}

TEST(Ledger, TheInnermostSpanWinsWhateverItsKind) {
    Step made = step(0, 100);
    add(made, Line::op, main_thread, 10, 90);
    add(made, Line::sync, main_thread, 20, 50);
    LedgerBuilder builder;
    const Ledger& ledger = builder.build(catalog(), made, {0, 100});
    EXPECT_EQ(ledger.lines[Line::op], 50);
    EXPECT_EQ(ledger.lines[Line::sync], 30);
    EXPECT_EQ(ledger.lines[Line::host], 20);
}

TEST(Ledger, OverlappingOpsShareTheInstantAndHideTheWait) {
    Step made = step(0, 100);
    add(made, Line::op, first_queue, 0, 60);
    add(made, Line::op, second_queue, 40, 100);
    add(made, Line::sync, main_thread, 5, 100);
    LedgerBuilder builder;
    const Ledger& ledger = builder.build(catalog(), made, {0, 100});
    EXPECT_EQ(ledger.lines[Line::op], 100);
    EXPECT_EQ(ledger.shares, (std::vector<int64_t>{50, 50, 0}));
    EXPECT_EQ(ledger.hidden[Line::sync], 95);
}

TEST(Ledger, AnOpTooShortForItsClockStillHasItsGap) {
    Step made = step(0, 100);
    add(made, Line::encode, main_thread, 0, 10);
    add(made, Line::op, first_queue, 40, 40, 10);
    LedgerBuilder builder;
    EXPECT_EQ(builder.build(catalog(), made, {0, 100}).lines[Line::gap], 30);
}

TEST(Ledger, ManySpansInReverseOrderAreAllCounted) {
    Step made = step(0, 10'000);
    for (int64_t ns = 9990; ns >= 0; ns -= 10) add(made, Line::encode, main_thread, ns, ns + 7);
    LedgerBuilder builder;
    EXPECT_EQ(builder.build(catalog(), made, {0, 10'000}).lines[Line::encode], 7000);
}

TEST(Window, RunsToTheLastOpAndStartsWhenTheStepBeforeIsDone) {
    const Catalog names = catalog();
    Step first = step(0, 10);
    add(first, Line::op, first_queue, 5, 100);
    add(first, Line::sync, worker, 5, 500);
    Step second = step(10, 20);
    add(second, Line::op, first_queue, 103, 200);
    WindowTracker windows;
    EXPECT_EQ(windows.next(names, first), (Window{0, 100, 0}));
    EXPECT_EQ(windows.next(names, second), (Window{100, 200, 90}));
    EXPECT_EQ(windows.next(names, step(1000, 1010)), (Window{1000, 1010, 0, 800}));
}

TEST(Window, WaitsOnlyForEarlierWorkOnItsOwnQueues) {
    const Catalog names = catalog();
    EventSet others;
    add(others, Line::op, first_queue, 0, 50);
    add(others, Line::op, first_queue, 300, 400);
    add(others, Line::op, second_queue, 0, 90);
    Step made = step(10, 20);
    add(made, Line::op, first_queue, 60, 100);
    WindowTracker windows;
    windows.add_unattributed(names, others);
    EXPECT_EQ(windows.next(names, made), (Window{50, 100, 40}));
}

}  // namespace
}  // namespace ptk
