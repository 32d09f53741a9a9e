#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "core/metrics/metric_json.hpp"
#include "core/metrics/metric_reader.hpp"
#include "core/metrics/prometheus.hpp"
#include "core/segment/layout.hpp"

namespace ptk {
namespace {

using testing::HasSubstr;

std::string finish(PrometheusWriter& writer) {
    Text text;
    writer.finish(text);
    return std::string{text.view()};
}

void add_counter(MetricSet& set, std::string_view name, uint64_t value, std::initializer_list<Label> labels = {}) {
    set.add_series(set.add_family({name}), labels)->counter = value;
}

TEST(Buckets, TileAllValuesAndAreNarrowEnough) {
    for (uint32_t bucket = 0; bucket < bucket_count; ++bucket) {
        const uint64_t lowest = bucket_lowest(bucket);
        ASSERT_EQ(lowest, bucket == 0 ? 0 : bucket_highest(bucket - 1) + 1);
        ASSERT_EQ(bucket_of(lowest), bucket);
        ASSERT_EQ(bucket_of(bucket_highest(bucket)), bucket);
        ASSERT_LE(bucket_highest(bucket) - lowest, lowest / 64);
    }
}

TEST(MetricSet, AddsUpProcessesByNameKindAndLabels) {
    MetricSet total;
    for (const uint32_t value : {90, 10}) {
        MetricSet one;
        add_counter(one, "c", value, {{"k", "same"}});
        add_counter(one, "c", 1, {{"k", std::to_string(value)}});
        one.add_series(one.add_family({.name = "peak", .kind = MetricKind::gauge, .is_maximum = true}), {})->gauge =
            value;
        const std::array<uint64_t, 1> buckets{2};
        const Distribution values{2, uint128{value} * 2, true, value, value, value, buckets};
        ASSERT_TRUE(one.add_series(one.add_family({"c", MetricKind::histogram}), {})->histogram->add(values));
        total.add(one);
    }
    Text json;
    write_json(json, total);
    EXPECT_EQ(total.series().size(), 5U);
    EXPECT_THAT(std::string{json.view()},
                AllOf(HasSubstr(R"({"k":"same"},"kind":"counter","value":100})"),
                      HasSubstr(R"("count":4,"sum":200,"min":10,"max":90,"mean":50,"p50":10,"p90":90)"),
                      HasSubstr(R"("kind":"gauge","value":90})")));
}

TEST(PrometheusWriter, WritesOneFamilyForTheSeriesOfSeveralProcesses) {
    MetricSet first;
    MetricSet second;
    add_counter(first, "b", 1);
    add_counter(first, "a", 2, {{"pid", "own"}, {"exported_pid", "too"}});
    add_counter(second, "b", 3, {{"k", "v"}});
    second.add_series(second.add_family({"a_total", MetricKind::gauge}), {})->gauge = 4;
    PrometheusWriter writer;
    writer.add(first, std::array{Label{"pid", "1"}});
    writer.add(second, std::array{Label{"pid", "2\""}});
    EXPECT_EQ(finish(writer), R"(# HELP a_total a
# TYPE a_total counter
a_total{pid="1",exported_pid="too",exported_exported_pid="own"} 2
# HELP a_total_2 a_total
# TYPE a_total_2 gauge
a_total_2{pid="2\""} 4
# HELP b_total b
# TYPE b_total counter
b_total{pid="1"} 1
b_total{pid="2\"",k="v"} 3
)");
    writer.add(second);
    EXPECT_THAT(finish(writer), AllOf(HasSubstr("\na_total_2 4\n"), Not(HasSubstr("TYPE a_total counter"))));
}

/// A segment with one thread, written by hand from its specification.
struct Segment {
    SegmentHeader header{};
    std::array<uint64_t, 128> slots{};
    std::array<uint64_t, 2> gauges{0, std::bit_cast<uint64_t>(1.5)};
    HistogramBlock histogram{.sum_low = 7, .inverted_min = ~uint64_t{7}, .max = 7, .between_bounds = {0, 1}};
    std::array<ReadCell, 3> cells{{{}, {.requested_reads = 4}}};

    Segment() {
        header.thread_count = 1;
        header.slot_count = slots.size();
        header.threads[0].slots_offset = offsetof(Segment, slots);
        header.gauges_offset = offsetof(Segment, gauges);
        header.gauge_count = gauges.size();
        slots[64] = 11;
        slots[65] = (offsetof(Segment, histogram) - offsetof(Segment, slots)) / 8;
        slots[66] = (offsetof(Segment, cells) - offsetof(Segment, slots)) / 8;
        histogram.buckets[7] = 1;
    }
};

std::vector<std::byte> make_table() {
    std::vector<std::byte> table;
    const auto add = [&](DefinitionType type, uint32_t id, const std::vector<int64_t>& numbers,
                         const std::vector<std::string_view>& texts) {
        const DefinitionFields fields{type, numbers, texts};
        table.resize(table.size() + encoded_size(fields));
        encode_definition(fields, id, table.data() + table.size() - encoded_size(fields));
    };
    add(DefinitionType::family, 1, {0}, {"c"});
    add(DefinitionType::series, 1, {1, 64}, {"k", "v"});
    add(DefinitionType::family, 2, {1}, {"g"});
    add(DefinitionType::series, 2, {2, 1}, {});
    add(DefinitionType::family, 3, {2, 5, 10}, {"h"});
    add(DefinitionType::series, 3, {3, 65}, {});
    add(DefinitionType::read_tracker, 1, {66, 1}, {"t", "up"});
    add(DefinitionType::lane, 1, {0}, {"model"});
    add(DefinitionType::count, 1, {}, {"own"});
    add(DefinitionType::decision, 1, {0, 0, 0}, {"p", "s", "c"});
    return table;
}

std::string scrape(MetricReader& reader, const Segment& segment) {
    SegmentTotals totals;
    if (!totals.locate(std::as_bytes(std::span{&segment, 1}))) return "corrupt";
    PrometheusWriter writer;
    writer.add(reader.update(totals));
    return finish(writer);
}

TEST(MetricReader, FollowsASegmentAsItChanges) {
    const auto segment = std::make_unique<Segment>();
    MetricReader reader;
    reader.define(make_table());
    const std::string text = scrape(reader, *segment);
    EXPECT_THAT(text, AllOf(HasSubstr("\nc_total{k=\"v\"} 11\n"), HasSubstr("\ng 1.5\n"),
                            HasSubstr("\nh_bucket{le=\"5\"} 0\nh_bucket{le=\"10\"} 1\n"),
                            HasSubstr("requested_reads_total{kind=\"up\",source=\"demand\",tracker=\"t\"} 4\n")));
    EXPECT_EQ(scrape(reader, *segment), text);
    segment->slots[64] = 12;
    segment->slots[1] = 3;
    EXPECT_THAT(scrape(reader, *segment),
                AllOf(HasSubstr("{k=\"v\"} 12\n"), HasSubstr("pertoken_counts_total{count=\"dispatches\"} 3\n")));
    EXPECT_EQ(reader.metrics().decisions().size(), 1U);
    EXPECT_EQ(reader.malformed(), 0U);
}

TEST(MetricReader, ReadsNothingOutsideTheSegment) {
    const auto segment = std::make_unique<Segment>();
    MetricReader reader;
    reader.define(make_table());
    ++segment->slots[66];
    segment->slots[65] = UINT64_MAX - 5;
    EXPECT_THAT(scrape(reader, *segment), AllOf(HasSubstr("\nh_count 0\n"), Not(HasSubstr("requested_reads"))));
    segment->header.threads[0].slots_offset = sizeof(Segment) - 8;
    EXPECT_EQ(scrape(reader, *segment), "corrupt");
}

TEST(MetricReader, ReadsNoMoreBlocksThanTheSegmentCanHold) {
    const auto segment = std::make_unique<Segment>();
    for (const uint32_t threads : {1U, max_threads}) {
        segment->header.threads.fill(segment->header.threads[0]);
        segment->header.thread_count = threads;
        SegmentTotals totals;
        ASSERT_TRUE(totals.locate(std::as_bytes(std::span{segment.get(), 1})));
        MetricReader reader;
        reader.define(make_table());
        reader.update(totals);
        EXPECT_EQ(totals.has_overlapping_blocks(), threads > 1);
    }
}

TEST(MetricReader, WritesOnlyWellFormedLinesFromADamagedTable) {
    const auto segment = std::make_unique<Segment>();
    const testing::Matcher<std::string> is_line =
        testing::MatchesRegex(R"(# (HELP|TYPE) [a-zA-Z0-9_]+ .*|[a-zA-Z_][a-zA-Z0-9_]*(\{.*\})? [-+.0-9eInfNa]+)");
    std::mt19937 random{1};
    uint64_t malformed = 0;
    for (int round = 0; round < 500; ++round) {
        std::vector<std::byte> table = make_table();
        for (int i = 0; i < 3; ++i) table[random() % table.size()] = static_cast<std::byte>(random());
        MetricReader reader;
        reader.define(table);
        std::istringstream text{scrape(reader, *segment)};
        for (std::string line; std::getline(text, line);) ASSERT_THAT(line, is_line);
        malformed += reader.malformed();
    }
    EXPECT_GT(malformed, 100U);
}

}  // namespace
}  // namespace ptk
