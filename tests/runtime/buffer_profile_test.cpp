#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "runtime/devices/device_api.hpp"
#include "runtime/support.hpp"

namespace ptk::test {
namespace {

using pertoken::BufferProfile;
using pertoken::BufferTimes;
using testing::HasSubstr;
using testing::Not;
using Names = std::vector<const char*>;
using Samples = std::vector<uint64_t>;

std::string text_of(const Names& names, const Samples& ticks, uint64_t busy_ns) {
    return BufferProfile{BufferTimes{names, ticks, busy_ns}}.text();
}

TEST(BufferProfile, RowsComeLargestFirstAndCloseWithTheGap) {
    // 1000 ticks span 2 ms.
    EXPECT_EQ(text_of({"norm", "matmul", "norm", "matmul"}, {100, 150, 200, 500, 600, 650, 800, 1100}, 2'000'000),
              "op 1.400 ms, busy 2.000 ms\n"
              "op                 count   device ms  % of busy\n"
              "matmul                 2       1.200       60.0\n"
              "norm                   2       0.200       10.0\n"
              "gap between ops                0.600       30.0\n");
}

TEST(BufferProfile, TwelveThousandTicksOf83NanosecondsAreAMillisecond) {
    const Names names{"a"};
    const Samples ticks{1, 12'001};
    BufferTimes times{names, ticks};
    times.ns_per_tick = 83.333;
    EXPECT_THAT(BufferProfile{times}.text(), HasSubstr("op 1.000 ms, busy 1.000 ms"));
}

TEST(BufferProfile, OverlappingOpsAreBusyOnce) {
    const Names names{"a", "b"};
    const Samples ticks{1000, 1060, 1040, 1100};
    const BufferProfile profile{BufferTimes{names, ticks, 100'000}};
    EXPECT_EQ(profile.op_ns(), 100'000U);
    EXPECT_EQ(profile.gap_ns(), 0U);
    EXPECT_EQ(profile.rows()[1].device_ns, 60'000U);
}

TEST(BufferProfile, AnInvalidPairIsACallWithNoTime) {
    const Names names(4, "a");
    const Samples ticks{10, 20, 0, 0, 25, UINT64_MAX, 40, 30};
    const BufferProfile profile{BufferTimes{names, ticks, 500}};
    ASSERT_EQ(profile.rows().size(), 1U);
    EXPECT_EQ(profile.rows()[0].count, 4U);
    EXPECT_EQ(profile.rows()[0].device_ns, 500U);
    EXPECT_EQ(profile.invalid_pairs(), 3U);
}

TEST(BufferProfile, WithoutNamesOrEnoughTicksThereAreNoSamples) {
    EXPECT_THAT(text_of({}, {1, 2}, 5), HasSubstr("no samples"));
    EXPECT_THAT(text_of({"a", "b"}, {1, 2, 3}, 5), HasSubstr("no samples"));
    EXPECT_EQ(pertoken_profile_create(nullptr), nullptr);
}

TEST(BufferProfile, WhatWasNotMeasuredIsNeitherZeroNorNan) {
    EXPECT_THAT(text_of({"a"}, {0, 0}, 1'000'000), HasSubstr("op not measured, busy 1.000 ms, invalid samples: 1"));
    const Names names{"a"};
    for (const Samples& ticks : {Samples{5, 5}, Samples{5, 9}, Samples{1, UINT64_MAX / 2}}) {
        for (const double period : {0.0, -1.0, std::nan(""), HUGE_VAL, 1e17}) {
            BufferTimes times{names, ticks};
            times.ns_per_tick = period;
            EXPECT_THAT(BufferProfile{times}.text(), Not(testing::ContainsRegex("nan|inf|-[0-9]")));
        }
    }
}

TEST(BufferProfile, NamesStayText) {
    EXPECT_THAT(text_of({"a\x1b[2J\n", nullptr}, {1, 2, 3, 4}, 3), HasSubstr("a\\x1b[2J\\x0a"));
}

TEST(BufferProfile, SitesServeAsNames) {
    const std::array sites{pertoken_site_register(PERTOKEN_LINE_OP, "matmul", 0),
                           pertoken_site_register(PERTOKEN_LINE_OP, "matmul", 1), pertoken_site{}};
    const Samples ticks{1, 3, 3, 5, 5, 6};
    const BufferProfile profile{BufferTimes{sites, ticks, 50}};
    ASSERT_EQ(profile.rows().size(), 2U);
    EXPECT_STREQ(profile.rows()[0].name, "matmul");
    EXPECT_EQ(profile.rows()[0].device_ns, 40U);
}

TEST(Queue, ABufferNeedsAQueueAndItsTimeOfSubmission) {
    pertoken::set_enabled(true);
    const pertoken::Queue queue{"gpu", "compute"};
    BufferTimes times;
    EXPECT_EQ(queue.report(times), pertoken::Status::invalid_argument);
    times.submitted = queue.submitted();
    EXPECT_EQ(pertoken_queue_report({99}, &times), PERTOKEN_INVALID_ARGUMENT);
    EXPECT_EQ(pertoken_queue_report(queue.handle(), nullptr), PERTOKEN_INVALID_ARGUMENT);
    EXPECT_EQ(losses("invalid_argument"), 3U);
}

TEST(HostClock, ItAgreesWithReadingsOfBothClocks) {
    const Ticks before = ticks_now();
    std::this_thread::sleep_for(std::chrono::microseconds{50});
    const int64_t between_ns = monotonic_ns();
    std::this_thread::sleep_for(std::chrono::microseconds{50});
    const Ticks after = ticks_now();
    const HostClock clock = pertoken_private_host_clock();
    EXPECT_GT(clock.to_ticks(between_ns), before);
    EXPECT_LT(clock.to_ticks(between_ns), after);
    EXPECT_LE(std::abs(clock.to_ns(clock.to_ticks(between_ns)) - between_ns), 50);
}

}  // namespace
}  // namespace ptk::test
