#include <gmock/gmock.h>

#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using namespace pertoken;
using pertoken::ReadCell;
using pertoken::ReadTable;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr ReadSource demand = ReadSource::demand;

/// Requested reads and bytes, completed and failed reads, and bytes read.
std::array<uint64_t, 5> tally(const ReadCell& cell) {
    return {cell.requested_reads, cell.requested_bytes, cell.completed_reads, cell.failed_reads, cell.read_bytes};
}

TEST(ReadTracker, CountsWholeShortFailedThrownAndDroppedReads) {
    const ReadTracker tracker{"experts", 2};
    const auto ticket = [&] { return tracker.ticket(1, 2, demand, 100); };
    EXPECT_EQ(ticket().measure([] { return size_t{100}; }), 100U);
    ticket().measure([] { return 40; });
    errno = 0;
    EXPECT_EQ(ticket().measure([] { return pread(-1, std::array<char, 100>{}.data(), 100, 0); }), -1);
    EXPECT_EQ(errno, EBADF);
    const Ticket thrown = ticket();
    EXPECT_THROW(thrown.measure([]() -> int { throw std::runtime_error("disk"); }), std::runtime_error);
    EXPECT_TRUE(thrown.done() && thrown.failed());
    EXPECT_FALSE(ticket().done());
    EXPECT_THAT(tally(*tracker.snapshot().cell(1, 2, demand)), ElementsAre(5, 500, 1, 3, 140));
    EXPECT_EQ(tracker.snapshot().total(), tracker.snapshot().cell(1, 2, demand));
}

TEST(ReadTracker, AnErrorFailsEvenAReadOfNoBytes) {
    const Ticket ticket = ReadTracker{nullptr, 1}.ticket(0, 0, demand, 0);
    ticket.finish(-1);
    EXPECT_FALSE(ticket.wait());
}

TEST(ReadTracker, KeepsTheTotalAndTheLongestTime) {
    const ReadTracker tracker{"experts", 1};
    const int64_t before = monotonic_ns();
    on_threads(2, [&](int) {
        const Ticket ticket = tracker.ticket(0, 0, demand, 1);
        ticket.begin();
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
        ticket.finish(1);
    });
    const ReadCell cell = tracker.snapshot().total();
    EXPECT_GT(cell.read_ns - cell.longest_read_ns, 1'900'000U);
    EXPECT_GE(cell.longest_read_ns * 2, cell.read_ns);
    EXPECT_LT(cell.longest_read_ns, (monotonic_ns() - before) * 1.05);
}

TEST(ReadTracker, OfThreadsThatFinishOneTicketOnlyOneCounts) {
    const ReadTracker tracker{"experts", 1};
    std::vector<Ticket> tickets(5000);
    for (Ticket& ticket : tickets) ticket = tracker.ticket(0, 0, demand, 8);
    on_threads(3, [&](int) {
        for (const Ticket& ticket : tickets) Ticket{ticket}.finish(8);
    });
    EXPECT_THAT(tally(tracker.snapshot().total()), ElementsAre(5000, 40'000, 5000, 0, 40'000));
}

TEST(ReadTracker, WhoeverSeesATicketDoneSeesItsBytesAndItsTotals) {
    const ReadTracker tracker{"experts", 1};
    for (uint64_t round = 1; round <= 300; ++round) {
        uint64_t buffer = 0;
        const Ticket ticket = tracker.ticket(0, 0, demand, 8);
        const std::jthread reader{[ticket, &buffer, round] {
            ticket.measure([&] {
                buffer = round;
                return 8;
            });
        }};
        if (round % 2 == 0) {
            ASSERT_TRUE(ticket.wait());
        }
        while (!ticket.done()) std::this_thread::yield();
        ASSERT_EQ(buffer, round);
        ASSERT_EQ(tracker.snapshot().total().completed_reads, round);
    }
}

TEST(ReadTracker, ATicketOutlivesItsTrackersHandleAndItsThread) {
    Ticket ticket;
    on_threads(1, [&](int) { ticket = ReadTracker{"experts", 1}.ticket(0, 0, demand, 8); });
    ticket.finish(8);
    EXPECT_THAT(tally(ReadTracker{"experts", 1}.snapshot().total()), ElementsAre(1, 8, 1, 0, 8));
}

TEST(ReadTracker, AnIndexOutOfRangeIsAnErrorYetTheReadRuns) {
    const ReadTracker tracker{"experts", 2, {"weights", "scales"}};
    for (const Ticket& ticket : {tracker.ticket(2, 0, demand, 8), tracker.ticket(0, 2, demand, 8),
                                 tracker.ticket(0, 0, ReadSource{3}, 8), tracker.ticket(-1, -1, demand, 8)}) {
        EXPECT_EQ(ticket.status(), Status::invalid_argument);
        EXPECT_EQ(ticket.measure([] { return 8; }), 8);
        EXPECT_TRUE(ticket.wait());
    }
    EXPECT_EQ(tracker.use(2, 0, 1, true), Status::invalid_argument);
    EXPECT_EQ(tracker.snapshot().total(), ReadCell{});
    EXPECT_FALSE(tracker.snapshot().cell(2, 0, demand) || tracker.snapshot().total({.kind = 2}));
    EXPECT_EQ(losses("invalid_argument"), 5U);
}

TEST(ReadTracker, RefusesShapesThatAreEmptyHugeOrAmbiguous) {
    EXPECT_EQ(ReadTracker("a", 0).status(), Status::invalid_argument);
    EXPECT_EQ(ReadTracker("a", UINT32_MAX).status(), Status::invalid_argument);
    EXPECT_EQ(ReadTracker("a", 1, {"x", "x"}).status(), Status::invalid_argument);
    EXPECT_EQ(ReadTracker("a", 4).status(), Status::ok);
    const ReadTracker other{"a", 5};
    EXPECT_EQ(other.status(), Status::name_clash);
    EXPECT_EQ(other.ticket(0, 0, demand, 8).measure([] { return 8; }), 8);
    EXPECT_EQ(other.snapshot().layers(), 0U);
}

ReadTracker with_four_reads() {
    const ReadTracker tracker{"ex\"perts\n😀", 2, {"up", "dówn"}};
    tracker.ticket(0, 0, demand, 1).measure([] { return 1; });
    tracker.ticket(0, 1, ReadSource::prefetch, 10).finish(10);
    tracker.ticket(1, 1, ReadSource::prefetch, 100).finish(50);
    tracker.ticket(1, 1, ReadSource::prefill, 1000);
    return tracker;
}

TEST(ReadTable, TotalsAcrossLayersKindsAndSourcesOfItsOwnTrackerOnly) {
    ReadTracker{nullptr, 2}.ticket(0, 0, demand, 5);
    const ReadTable table = with_four_reads().snapshot();
    EXPECT_EQ(table.total().requested_bytes, 1111U);
    EXPECT_EQ(table.total({.layer = 0})->requested_bytes, 11U);
    EXPECT_EQ(table.total({.kind = 1})->requested_bytes, 1110U);
    EXPECT_EQ(table.total({.source = ReadSource::prefetch})->requested_bytes, 110U);
    EXPECT_EQ(table.total({.layer = 1, .kind = 1})->requested_bytes, 1100U);
    EXPECT_EQ(ReadTable{snapshot()}.total(), table.total());
    EXPECT_EQ(ReadTable(snapshot(), 1).layers(), 0U);
    EXPECT_THAT(
        snapshot().prometheus(),
        HasSubstr("pertoken_read_bytes_total{kind=\"dówn\",source=\"prefetch\",tracker=\"ex\\\"perts\\n😀\"} 60\n"));
}

TEST(ReadTable, ADifferenceHoldsTheLaterReadsAndNoLongestTime) {
    const ReadTracker tracker = with_four_reads();
    const ReadTable earlier = tracker.snapshot();
    const Snapshot everything = snapshot();
    tracker.ticket(0, 0, demand, 7).measure([] { return 7; });
    const ReadCell change = (tracker.snapshot() - earlier).total();
    EXPECT_THAT(tally(change), ElementsAre(1, 7, 1, 0, 7));
    EXPECT_EQ(change.longest_read_ns, 0U);
    EXPECT_THAT((snapshot() - everything).json(), Not(HasSubstr("pertoken_longest")));
}

TEST(ReadTable, GoesToJsonAndBack) {
    const ReadTable table = with_four_reads().snapshot();
    const ReadTable back = ReadTable::from_json(table.json()).value();
    EXPECT_STREQ(back.name(), table.name());
    EXPECT_STREQ(back.kind(1), "dówn");
    EXPECT_EQ(back.cell(1, 1, ReadSource::prefetch), table.cell(1, 1, ReadSource::prefetch));
    EXPECT_STREQ(back.json().c_str(), table.json().c_str());
}

TEST(ReadTable, ReadsWhatAnotherToolReorderedAndRefusesEveryCutOfIt) {
    const std::string json = R"({ "cells": [ {"read_bytes": 5, "source": "demand", "kind": "\ud83d\ude00\u00e9\/",
        "layer": 1} ], "extra": [{"a": null}, -1.5e3, true], "kinds": ["😀é/"], "layers": 2 })";
    EXPECT_EQ(ReadTable::from_json(json).value().cell(1, 0, demand)->read_bytes, 5U);
    for (size_t size = 0; size < json.size(); ++size) EXPECT_FALSE(ReadTable::from_json(json.substr(0, size))) << size;
    EXPECT_FALSE(
        ReadTable::from_json(R"({"layers":1,"kinds":["a"],"cells":[{"layer":1,"kind":"a","source":"demand"}]})"));
    EXPECT_FALSE(ReadTable::from_json(R"({"layers":9999999999,"kinds":["a"]})"));
}

TEST(ReadCell, AddsUpKeepingTheLargerLongestTime) {
    const auto cell = [](const char* json) { return ReadCell::from_json(json).value(); };
    const ReadCell sum = cell(R"({"requested_reads":1,"requested_bytes":2,"completed_reads":3,"failed_reads":4,
                                  "read_bytes":5,"read_ns":60,"longest_read_ns":7})") +
                         cell(R"({"requested_bytes":18446744073709551613,"read_ns":10,"longest_read_ns":9})");
    EXPECT_STREQ(sum.json().c_str(),
                 R"({"requested_reads":1,"requested_bytes":18446744073709551615,"completed_reads":3,)"
                 R"("failed_reads":4,"read_bytes":5,"read_ns":70,"longest_read_ns":9})");
    for (const char* bad : {"", "[]", "{} x", R"({"read_ns":-1})", R"({"read_ns":1.5})", R"({"read_ns":"1"})",
                            R"({"read_ns":18446744073709551616})", R"({"read_ns":1,})"}) {
        EXPECT_FALSE(ReadCell::from_json(bad)) << bad;
    }
    EXPECT_FALSE(ReadCell::from_json("{\"a\":" + std::string(100'000, '[')));
}

TEST(ReadEvents, AReadIsInFlightAWaitIsASpanAndAUseIsAMark) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    set_enabled(true);
    const ReadTracker tracker{"experts", 4};
    const Step step{pertoken::Phase::decode};
    const Ticket ticket = tracker.ticket(3, 1, ReadSource::prefetch, 64, 17);
    EXPECT_FALSE(ticket.wait_for(1000));
    on_threads(1, [&](int) { ticket.measure([] { return 60; }); });
    EXPECT_FALSE(ticket.wait());
    tracker.use(3, 1, 17, true);

    const auto site = [&](const SharedSegment::Event& event) {
        const Definition found = segment.definitions(DefinitionType::site).at(site_index(id_of(event.back())) - 1);
        std::string text = std::string{name_of(site_line(id_of(event.back())))} + " " + std::to_string(found.number(1));
        for (size_t i = 0; i < 4; ++i) text += "|" + std::string{found.text(i)};
        return text;
    };
    const auto intervals = segment.events(RecordType::interval);
    ASSERT_EQ(intervals.size(), 2U);
    const auto& wait = intervals[0];
    EXPECT_EQ(site(wait), "read 3|wait for read|up|experts|prefetch");
    EXPECT_EQ(aux_of(wait[2]), 0U);
    EXPECT_EQ(wait[1].value, 17U + 1);
    const auto& read = intervals[1];
    EXPECT_EQ(site(read), "read 3|read|up|experts|prefetch");
    EXPECT_EQ(aux_of(read[2]), interval_in_flight);
    EXPECT_EQ(small_of(read[0]), step.id().id);
    EXPECT_EQ(small_of(read[1]), 60U);
    const auto use = segment.events(RecordType::mark).at(0);
    EXPECT_EQ(site(use), "read 3|use|up|experts|");
    EXPECT_EQ(aux_of(use[3]), index_of(MarkKind::item_used));
    EXPECT_THAT((std::array{use[0].value, use[1].value}), ElementsAre(17, 1));
}

}  // namespace
}  // namespace ptk::test
