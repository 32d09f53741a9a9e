#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>

#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using namespace pertoken;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Counter, AddsAllOf64Bits) {
    const Counter counter{"wide"};
    counter.inc();
    counter.add((uint64_t{1} << 63) + 2);
    EXPECT_EQ(counter.value(), 9223372036854775811U);
    EXPECT_THAT(snapshot().prometheus(), HasSubstr("\nwide_total 9223372036854775811\n"));
}

TEST(Counter, AResetChangesItsValueAndNotWhatIsExported) {
    const Counter counter{"fusions"};
    counter.add(10);
    counter.reset();
    EXPECT_EQ(counter.value(), 0U);
    counter.add(5);
    EXPECT_EQ(counter.value(), 5U);
    EXPECT_EQ(snapshot().find("fusions").counter(), 15U);
}

TEST(Registry, TheSameNameAndLabelsInAnyOrderAreOneSeries) {
    const std::string disk = "nvme0";
    Counter{"reads", {.labels = {{"disk", disk}, {"mode", "direct"}}}}.add(2);
    Counter{"reads", {.labels = {{"mode", "direct"}, {"note", ""}, {"disk", "nvme0"}}}}.add(3);
    Counter{"reads", {.labels = {{"disk", "sda"}}}}.add(7);
    const Snapshot all = snapshot();
    EXPECT_EQ(all.metrics().size(), 2U);
    EXPECT_EQ(all.find("reads", {{"mode", "direct"}, {"disk", "nvme0"}}).counter(), 5U);
    EXPECT_EQ(all.find("reads", {{"disk", "sda"}}).counter(), 7U);
    EXPECT_FALSE(all.find("reads"));
}

TEST(Registry, AClashOfKindsIsAnErrorThatHarmsNeither) {
    const SharedSegment segment;
    ASSERT_TRUE(share());
    const Counter counter{"depth"};
    const Gauge gauge{"depth"};
    const Histogram histogram{"depth", {.labels = {{"a", "b"}}}};
    counter.add(4);
    gauge.set(9);
    histogram.record(9);
    EXPECT_EQ(counter.status(), Status::ok);
    EXPECT_EQ(gauge.status(), Status::name_clash);
    EXPECT_EQ(histogram.status(), Status::name_clash);
    EXPECT_EQ(gauge.value(), 0);
    EXPECT_EQ(histogram.snapshot().count(), 0U);
    EXPECT_EQ(snapshot().find("depth").counter(), 4U);
    EXPECT_EQ(losses("invalid_argument"), 2U);
    EXPECT_THAT(std::string{segment.definitions(DefinitionType::note).at(0).text(0)},
                HasSubstr("\"depth\": a metric of"));
}

TEST(Registry, AMetricWithNoNameWorksAndIsNotExported) {
    const Counter first;
    const Counter second{""};
    const Gauge gauge;
    const Histogram histogram{nullptr, {.bounds = {5}}};
    first.add(1);
    second.add(2);
    gauge.set(3);
    histogram.record(4);
    EXPECT_EQ(first.value(), 1U);
    EXPECT_EQ(second.value(), 2U);
    EXPECT_EQ(gauge.value(), 3);
    EXPECT_EQ(histogram.snapshot().count_up_to(0), 1U);
    EXPECT_TRUE(snapshot().metrics().empty());
}

TEST(Registry, RefusesWhatAnExporterCouldNotCarry) {
    for (const char* label : {"a.b", "9a", "__a", "", "é"}) {
        EXPECT_EQ((Counter{"c", {.labels = {{label, "x"}}}}.status()), Status::invalid_argument) << label;
    }
    EXPECT_EQ((Counter{"c", {.labels = {{"a", "x"}, {"a", "y"}}}}.status()), Status::invalid_argument);
    EXPECT_EQ((Counter{"c", {.bounds = {1}}}.status()), Status::invalid_argument);
    EXPECT_EQ((Histogram{"h", {.labels = {{"le", "x"}}}}.status()), Status::invalid_argument);
    EXPECT_EQ((Histogram{"h", {.bounds = {2, 2}}}.status()), Status::invalid_argument);
    pertoken_counter handle{7};
    const pertoken_metric_spec without_size{.name = "c"};
    EXPECT_EQ(pertoken_counter_register(&without_size, &handle), PERTOKEN_INVALID_ARGUMENT);
    EXPECT_EQ(pertoken_counter_register(nullptr, &handle), PERTOKEN_INVALID_ARGUMENT);
    EXPECT_EQ(handle.id, 0U);
    EXPECT_EQ(losses("invalid_argument"), 11U);
}

TEST(Registry, ReadsAndWritesOnlyAsMuchOfAStructAsItsSizeSays) {
    const pertoken_metric_spec spec{.size = offsetof(pertoken_metric_spec, help), .name = "old", .help = "unseen"};
    pertoken_counter handle{};
    ASSERT_EQ(pertoken_counter_register(&spec, &handle), PERTOKEN_OK);
    const Snapshot all = snapshot();
    pertoken_metric metric{.size = offsetof(pertoken_metric, unit), .unit = "untouched"};
    ASSERT_EQ(pertoken_snapshot_metric(all.handle(), 0, &metric), PERTOKEN_OK);
    EXPECT_STREQ(metric.name, "old");
    EXPECT_STREQ(metric.help, "");
    EXPECT_STREQ(metric.unit, "untouched");
}

TEST(Gauge, LosesNoAdditionOfManyThreads) {
    const Gauge gauge{"level"};
    gauge.set(0.5);
    on_threads(4, [&](int thread) {
        for (int i = 0; i < 10'000; ++i) gauge.add(thread == 0 ? -1 : 1);
    });
    EXPECT_EQ(gauge.value(), 20'000.5);
}

TEST(Gauge, HoldsANanOfAnyBits) {
    const Gauge gauge{"level"};
    gauge.set(std::bit_cast<double>(UINT64_MAX));
    EXPECT_TRUE(std::isnan(gauge.value()));
}

TEST(Histogram, AnEmptyOneHasNoMeanExtremesOrQuantiles) {
    const HistogramSnapshot empty = Histogram{"none"}.snapshot();
    EXPECT_EQ(empty.count(), 0U);
    EXPECT_FALSE(empty.mean() || empty.min() || empty.max() || empty.quantile(0.5));
}

TEST(Histogram, DeclaredBoundsAreExactAndUpperInclusive) {
    const Histogram histogram{"fine", {.bounds = {0, 1'000'000, 1'000'001, 1'000'002, UINT64_MAX}}};
    for (const uint64_t value : {0, 1, 1'000'000, 1'000'001, 1'000'001, 1'000'003}) histogram.record(value);
    const HistogramSnapshot values = Histogram{"fine"}.snapshot();
    std::vector<uint64_t> counts(values.bound_count());
    for (size_t i = 0; i < counts.size(); ++i) counts[i] = values.count_up_to(i);
    EXPECT_THAT(counts, ElementsAre(1, 3, 5, 5, 6));
}

TEST(Histogram, ValuesThatShareABucketKeepEveryFigureExact) {
    std::mt19937_64 random{1};
    for (const uint64_t middle : {uint64_t{128}, uint64_t{1'000'000}, detail::histogram_shortcut_limit}) {
        const std::array bounds{middle - middle / 50, middle - 1, middle, middle + middle / 70};
        const Histogram histogram{nullptr, {.bounds = {bounds[0], bounds[1], bounds[2], bounds[3]}}};
        std::vector<uint64_t> values;
        // The spread widens, so that new extremes keep falling in buckets that have had values.
        for (uint64_t step = 1; step <= 2000; ++step) {
            const uint64_t spread = 1 + middle * step / 20'000;
            values.push_back(middle - spread + random() % (2 * spread));
            histogram.record(values.back());
            const HistogramSnapshot seen = histogram.snapshot();
            ASSERT_EQ(seen.min(), std::ranges::min(values));
            ASSERT_EQ(seen.max(), std::ranges::max(values));
        }
        const HistogramSnapshot seen = histogram.snapshot();
        EXPECT_EQ(seen.count(), values.size());
        EXPECT_EQ(seen.sum(), std::accumulate(values.begin(), values.end(), uint64_t{0}));
        for (size_t i = 0; i < bounds.size(); ++i) {
            const auto expected = std::ranges::count_if(values, [&](uint64_t value) { return value <= bounds[i]; });
            EXPECT_EQ(seen.count_up_to(i), static_cast<uint64_t>(expected)) << bounds[i];
        }
    }
}

TEST(Histogram, AValueSeenBeforeIsRecordedInlineUnlessTheSumWouldCarry) {
    const Histogram histogram;
    EXPECT_FALSE(detail::record_by_shortcut(histogram.handle(), 5));
    histogram.record(5);
    EXPECT_TRUE(detail::record_by_shortcut(histogram.handle(), 5));
    histogram.record(UINT64_MAX - 12);
    histogram.record(5);
    const HistogramSnapshot seen = histogram.snapshot();
    EXPECT_EQ(seen.count(), 4U);
    EXPECT_EQ(seen.sum_high(), 1U);
    EXPECT_EQ(seen.sum(), 2U);
}

TEST(Histogram, TheClassicViewGoesByFloorOfLog2) {
    const Histogram histogram;
    for (const uint64_t value : {0UL, 1UL, 7UL, 1023UL, 1024UL, 32767UL, 32768UL, UINT64_MAX}) histogram.record(value);
    EXPECT_THAT(histogram.snapshot().log2_buckets(), ElementsAre(2, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 2));
}

TEST(Histogram, ItsSumStaysExactPast64Bits) {
    const Histogram histogram{"huge"};
    on_threads(2, [&](int) {
        histogram.record(UINT64_MAX);
        histogram.record(UINT64_MAX);
    });
    EXPECT_EQ(histogram.snapshot().sum_high(), 3U);
    EXPECT_EQ(histogram.snapshot().mean(), 0x1p64);
    EXPECT_THAT(snapshot().json(), HasSubstr(R"("sum":73786976294838206460,"min":18446744073709551615)"));
}

TEST(Histogram, QuantilesOverAllOf64BitsAreWithinOnePercentOfASort) {
    std::mt19937_64 random{1};
    std::vector<uint64_t> values(20'000);
    for (uint64_t& value : values) value = random() >> random() % 64;
    const Histogram histogram;
    on_threads(4, [&](int thread) {
        for (size_t i = thread; i < values.size(); i += 4) histogram.record(values[i]);
    });
    std::ranges::sort(values);
    const HistogramSnapshot seen = histogram.snapshot();
    EXPECT_EQ(seen.min(), values.front());
    EXPECT_EQ(seen.max(), values.back());
    EXPECT_EQ(seen.quantile(0), values.front());
    EXPECT_EQ(seen.quantile(1), values.back());
    EXPECT_FALSE(seen.quantile(1.5) || seen.quantile(NAN));
    for (size_t permille = 1; permille < 1000; ++permille) {
        const auto exact = static_cast<double>(values[permille * 20 - 1]);
        EXPECT_NEAR(static_cast<double>(*seen.quantile(permille / 1000.0)), exact, exact / 100) << permille;
    }
}

TEST(Stopwatch, RecordsItsScopeOnceInNanoseconds) {
    const Histogram histogram;
    const Counter total;
    const int64_t before = monotonic_ns();
    uint64_t stopped = 0;
    {
        const Stopwatch outer{total};
        Stopwatch inner{histogram};
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
        stopped = inner.stop();
    }
    EXPECT_EQ(histogram.snapshot().count(), 1U);
    EXPECT_EQ(histogram.snapshot().sum(), stopped);
    EXPECT_GT(stopped, 1'900'000U);
    EXPECT_GT(total.value(), 1'900'000U);
    EXPECT_LT(total.value(), (monotonic_ns() - before) * 1.05);
}

TEST(Metrics, TotalsStayExactWhileThreadsComeAndGoAndSnapshotsAreTaken) {
    const Counter counter{"events"};
    const Histogram histogram{"sizes", {.bounds = {499}}};
    std::atomic<bool> done = false;
    std::jthread watcher{[&] {
        for (uint64_t last = 0, last_count = 0; !done;) {
            const Snapshot all = snapshot();
            const uint64_t total = all.find("events").counter();
            EXPECT_GE(total, std::exchange(last, total));
            const uint64_t count = all.find("sizes").histogram().count();
            EXPECT_GE(count, std::exchange(last_count, count));
            counter.reset();
            EXPECT_LE(counter.value(), 120'000U);
        }
    }};
    for (int round = 0; round < 30; ++round) {
        on_threads(4, [&](int) {
            const Counter again{"events"};
            for (uint64_t i = 0; i < 1000; ++i) {
                again.inc();
                histogram.record(i);
            }
        });
    }
    done = true;
    EXPECT_EQ(snapshot().find("events").counter(), 120'000U);
    const HistogramSnapshot values = histogram.snapshot();
    EXPECT_EQ(values.count(), 120'000U);
    EXPECT_EQ(values.sum(), 120U * 499'500);
    EXPECT_EQ(values.count_up_to(0), 60'000U);
}

}  // namespace
}  // namespace ptk::test
