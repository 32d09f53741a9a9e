#include <gmock/gmock.h>

#include <cmath>

#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using namespace pertoken;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Snapshot, IsSortedByNameThenLabelsAndOutlivedByItsMetrics) {
    const Gauge last{"c"};
    const Counter second{"a", {.labels = {{"k", "2"}}}};
    const Histogram third{"b"};
    const Counter first{"a", {.labels = {{"k", "1"}}}};
    std::vector<Metric> metrics;
    for (const Metric& metric : snapshot().metrics()) metrics.push_back(metric);
    std::string order;
    for (const Metric& metric : metrics) order += std::string{metric.name()} + metric.label(0).value + " ";
    EXPECT_EQ(order, "a1 a2 b c ");
}

TEST(Snapshot, ADifferenceHoldsWhatHappenedBetweenAndNoExtremes) {
    const Counter counter{"counter"};
    const Gauge gauge{"gauge"};
    const Histogram histogram{"histogram", {.bounds = {10}}};
    counter.add(10);
    gauge.set(7);
    for (const uint64_t value : {5, 100}) histogram.record(value);
    record_decision("tune", "before", "x");
    const Snapshot earlier = snapshot();
    counter.add(5);
    gauge.set(3);
    for (const uint64_t value : {2, 20, 20}) histogram.record(value);
    Histogram{"new"}.record(1);
    record_decision("tune", "after", "y");

    const Snapshot change = snapshot() - earlier;
    EXPECT_EQ(change.find("counter").counter(), 5U);
    EXPECT_EQ(change.find("gauge").gauge(), 3);
    const HistogramSnapshot values = change.find("histogram").histogram();
    EXPECT_EQ(values.count(), 3U);
    EXPECT_EQ(values.sum(), 42U);
    EXPECT_EQ(values.count_up_to(0), 1U);
    EXPECT_EQ(values.quantile(0), 2U);
    EXPECT_EQ(values.quantile(1), 20U);
    EXPECT_FALSE(values.min() || values.max() || change.find("new").histogram().max());
    EXPECT_EQ(change.find("new").histogram().count(), 1U);
    EXPECT_THAT(change.json(), Not(HasSubstr("\"min\"")));
    ASSERT_EQ(change.decisions().size(), 1U);
    EXPECT_STREQ(change.decisions()[0].subject, "after");
    EXPECT_EQ((earlier - snapshot()).find("counter").counter(), 0U);
}

TEST(Snapshot, BeforeAnythingIsRecordedCountersAreZeroAndRatiosAbsent) {
    EXPECT_STREQ(snapshot().json().c_str(), R"({"metrics":[],"decisions":[],"reads":[]})");
    const Counter counter{"c"};
    const Histogram histogram{"h"};
    EXPECT_STREQ(snapshot().json().c_str(),
                 R"({"metrics":[{"name":"c","labels":{},"kind":"counter","value":0},)"
                 R"({"name":"h","labels":{},"kind":"histogram","count":0,"sum":0,)"
                 R"("log2_buckets":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}],"decisions":[],"reads":[]})");
}

TEST(Snapshot, PrometheusBucketsAreCumulativeAndUpperInclusive) {
    const Histogram histogram{"tile", {.help = "Tile sizes.", .labels = {{"op", "gemm"}}, .bounds = {10, 25, 50}}};
    for (const uint64_t value : {24, 25, 26}) histogram.record(value);
    EXPECT_STREQ(snapshot().prometheus().c_str(), R"(# HELP tile Tile sizes.
# TYPE tile histogram
tile_bucket{op="gemm",le="10"} 0
tile_bucket{op="gemm",le="25"} 2
tile_bucket{op="gemm",le="50"} 3
tile_bucket{op="gemm",le="+Inf"} 3
tile_sum{op="gemm"} 75
tile_count{op="gemm"} 3
)");
}

TEST(Snapshot, PrometheusBucketsWithoutDeclaredBoundsAreExactToo) {
    const Histogram histogram{"size"};
    for (const uint64_t value : {1023, 1024}) histogram.record(value);
    EXPECT_THAT(snapshot().prometheus(),
                HasSubstr("size_bucket{le=\"511\"} 0\nsize_bucket{le=\"1023\"} 1\nsize_bucket{le=\"2047\"} 2\n"));
}

TEST(Snapshot, PrometheusGetsSecondsAndEachEndingOnce) {
    Counter{"wait_ns", {.unit = "ns"}}.add(1'500'000'001);
    Counter{"read_bytes_total", {.unit = "bytes"}}.add(2);
    Gauge{"9.cache", {.unit = "bytes"}}.set(-0.25);
    Histogram{"latency", {.unit = "ns", .bounds = {2'500'000}}}.record(1000);
    const std::string text = snapshot().prometheus();
    EXPECT_THAT(text, HasSubstr("\nwait_seconds_total 1.500000001\n"));
    EXPECT_THAT(text, HasSubstr("\nread_bytes_total 2\n"));
    EXPECT_THAT(text, HasSubstr("\n_9_cache_bytes -0.25\n"));
    EXPECT_THAT(text, HasSubstr("\nlatency_seconds_bucket{le=\"0.0025\"} 1\n"));
    EXPECT_THAT(text, HasSubstr("\nlatency_seconds_sum 0.000001\n"));
}

TEST(Snapshot, NamesThatPrometheusWouldConfuseStayApart) {
    Counter{"a:b"}.add(1);
    Counter{"a_b"}.add(2);
    Counter{"a_b_total"}.add(3);
    Histogram{"h", {.bounds = {1}}}.record(1);
    Gauge{"h_count"}.set(4);
    std::vector<std::string> samples;
    std::istringstream text{snapshot().prometheus().c_str()};
    for (std::string line; std::getline(text, line);) {
        if (line[0] != '#' && !line.starts_with("h_bucket")) samples.push_back(line);
    }
    EXPECT_THAT(samples,
                ElementsAre("a_b_2_total 2", "a_b_3_total 3", "a_b_total 1", "h_sum 1", "h_count 1", "h_count_2 4"));
}

TEST(Snapshot, TextStaysText) {
    const char* const text = "=\"q\" \\ \n é </script> \x1b[2J \xff";
    Counter{"c", {.help = text, .labels = {{"model", text}}}}.inc();
    EXPECT_EQ(snapshot().find("c", {{"model", text}}).counter(), 1U);
    EXPECT_STREQ(snapshot().prometheus().c_str(),
                 "# HELP c_total =\"q\" \\\\ \\n é </script> \x1b[2J \\\\xff\n# TYPE c_total counter\n"
                 "c_total{model=\"=\\\"q\\\" \\\\ \\n é </script> \x1b[2J \\\\xff\"} 1\n");
    EXPECT_THAT(snapshot().json(), HasSubstr(R"({"model":"=\"q\" \\ \u000a é \u003c/script> \u001b[2J \\xff"})"));
}

TEST(Snapshot, AGaugeThatIsNotFiniteLeavesBothFormatsValid) {
    Gauge{"a"}.set(NAN);
    Gauge{"b"}.set(-INFINITY);
    EXPECT_THAT(snapshot().prometheus(), AllOf(HasSubstr("\na NaN\n"), HasSubstr("\nb -Inf\n")));
    EXPECT_THAT(snapshot().json(), HasSubstr(R"("value":null},{"name":"b","labels":{},"kind":"gauge","value":null})"));
}

TEST(Decisions, AreListedInOrderWithTheirScores) {
    record_decision("tile", "gemm", "64x64", 0.125);
    record_decision("fuse", std::string{"norm"}, "no");
    EXPECT_THAT(snapshot().json(), HasSubstr(R"("decisions":[{"pass":"tile","subject":"gemm","choice":"64x64",)"
                                             R"("score":0.125},{"pass":"fuse","subject":"norm","choice":"no"}])"));
    EXPECT_EQ(snapshot().decisions()[0].score, 0.125);
    EXPECT_FALSE(snapshot().decisions()[1].score);
}

TEST(Decisions, PastTheLimitAreCountedAsLost) {
    for (int i = 0; i < 4096; ++i) ASSERT_EQ(record_decision("p", "s", "c"), Status::ok);
    EXPECT_EQ(record_decision("p", "s", "c"), Status::limit_reached);
    EXPECT_EQ(snapshot().decisions().size(), 4096U);
    EXPECT_EQ(losses("table_full"), 1U);
}

}  // namespace
}  // namespace ptk::test
