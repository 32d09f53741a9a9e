#include "trace/recording/metrics_coding.hpp"

#include <gtest/gtest.h>

#include "core/metrics/metric_json.hpp"

namespace ptk {
namespace {

Metrics one_of_each() {
    MetricSet set;
    const std::array<Label, 1> labels{{{"k", "v\n"}}};
    set.add_series(set.add_family({"c", MetricKind::counter, "Help.", "bytes"}), labels)->counter = UINT64_MAX;
    set.add_series(set.add_family({"g", MetricKind::gauge}), {})->gauge = -0.1;
    const std::array<uint64_t, 2> counts{1, 2};
    const std::array<uint64_t, 1> bounds{7};
    const Series* histogram = set.add_series(set.add_family({"h", MetricKind::histogram, "", "", bounds}), {});
    EXPECT_TRUE(histogram->histogram->add({3, uint128{1} << 70, true, 7, 8, 7, counts, counts}));
    set.add_decision({"p", "s", "c", true, 2.5});
    const std::array<std::string_view, 2> kinds{"up", "down"};
    set.add_reads({"t", 2, kinds})->cells[10] = {1, 2, 3, 4, 5, 6, 7};
    Metrics metrics;
    metrics.add(set);
    return metrics;
}

std::string encoded(const Metrics& metrics) {
    recording::Encoder out;
    out(metrics);
    return std::string{out.bytes()};
}

Metrics decoded(std::string_view bytes) {
    Metrics metrics;
    recording::Decoder{bytes}(metrics);
    return metrics;
}

TEST(MetricsCoding, GivesBackWhatWasStored) {
    EXPECT_EQ(decoded(encoded(one_of_each())), one_of_each());
    EXPECT_EQ(decoded(encoded({})), Metrics{});
    EXPECT_NE(one_of_each(), Metrics{});
}

TEST(MetricsCoding, RefusesEveryCut) {
    const std::string bytes = encoded(one_of_each());
    for (size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THROW(decoded(bytes.substr(0, size)), recording::Malformed) << size;
    }
}

TEST(MetricsCoding, AnyChangedByteIsRefusedOrCanBeWrittenOut) {
    const std::string bytes = encoded(one_of_each());
    size_t refused = 0;
    for (size_t at = 0; at < bytes.size(); ++at) {
        for (const char value : {'\0', '\x01', '\x7f', '\xff'}) {
            std::string damaged = bytes;
            damaged[at] = value;
            try {
                Text json;
                write_json(json, decoded(damaged).set());
                EXPECT_TRUE(json.view().ends_with("]}"));
            } catch (const recording::Malformed&) {
                ++refused;
            }
        }
    }
    EXPECT_GT(refused, 50U);
}

}  // namespace
}  // namespace ptk
