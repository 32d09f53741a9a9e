#include "trace/live/system/neighbours.hpp"

#include <gtest/gtest.h>

namespace ptk {
namespace {

constexpr int64_t ms = 1'000'000;

/// One CPU, with an engine, a process that barely works, and a busy one that may be out of sight.
class OneCpu : public testing::Test {
protected:
    void SetUp() override { neighbours.note(0, {.cpus = 1}); }

    void pass(int64_t ns, bool is_busy) {
        now_ns += ns;
        idle.cpu_ns += ns / 20;
        busy.cpu_ns += is_busy ? ns / 2 : 0;
    }
    void poll(int times, bool is_busy) {
        for (int i = 0; i < times; ++i) {
            pass(250 * ms, is_busy);
            neighbours.note(now_ns, {.cpus = 1, .others = is_busy ? 0.55 : 0.05, .is_contended = is_busy});
        }
    }
    std::optional<std::string> culprit_at_end() {
        neighbours.finish(now_ns);
        return neighbours.culprit();
    }

    int64_t now_ns = 0;
    int listings = 0;
    bool is_in_sight = true;
    ProcessState idle{.pid = -2, .name = "idle", .last_cpu = 0};
    ProcessState busy{.pid = -3, .name = "busy", .last_cpu = 0};
    Neighbours neighbours{-1, [this] {
                              ++listings;
                              return is_in_sight ? std::vector{idle, busy} : std::vector{idle};
                          }};
};

TEST_F(OneCpu, TheBusyProcessIsNamedInARunOfOnePoll) {
    poll(1, true);
    EXPECT_EQ(culprit_at_end(), "busy");
}

TEST_F(OneCpu, WorkAfterTheLastPollCountsForAllAlike) {
    is_in_sight = false;
    poll(20, false);
    poll(1, true);
    pass(1500 * ms, true);
    EXPECT_EQ(culprit_at_end(), std::nullopt);
}

TEST_F(OneCpu, ATickThatFallsInAShortWindowProvesNothing) {
    poll(20, false);
    poll(1, true);
    pass(1 * ms, true);
    idle.cpu_ns += 10 * ms;
    EXPECT_EQ(culprit_at_end(), std::nullopt);
}

TEST_F(OneCpu, QuietTimeBetweenTwoBurstsBlamesNobodyAndListsNothing) {
    poll(12, true);
    poll(12, false);
    const int listings_before = listings;
    poll(4000, false);
    EXPECT_EQ(listings, listings_before);
    poll(12, true);
    EXPECT_EQ(culprit_at_end(), "busy");
}

TEST_F(OneCpu, AProcessOnAnotherCpuIsNotNamed) {
    busy.last_cpu = 1;
    poll(12, true);
    EXPECT_EQ(culprit_at_end(), std::nullopt);
}

}  // namespace
}  // namespace ptk
