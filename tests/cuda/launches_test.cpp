#include "cuda/launches.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

namespace ptk::cuda {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t second_ns = 1'000'000'000;

class CudaLaunches : public testing::Test {
protected:
    ~CudaLaunches() override { table.release(); }

    void add(uint32_t correlation, Expect expect, uint64_t at, uint32_t outer = 0) {
        ASSERT_TRUE(table.add(
            {.correlation = correlation, .outer_correlation = outer, .origin = {.at = Ticks{at}}, .expect = expect},
            0));
    }
    uint64_t pending_at(int64_t now_ns) { return raw(table.settle(now_ns, keep)); }
    static void keep(const Launch& launch) { passed_on.push_back(launch.correlation); }

    Launches table;
    static inline std::vector<uint32_t> passed_on;

    void SetUp() override { passed_on.clear(); }
};

TEST_F(CudaLaunches, AreFoundOutOfOrderAndAcrossTheWrapOfIds) {
    for (const uint32_t id : {UINT32_MAX - 1, 2U, UINT32_MAX, 1U}) add(id, Expect::kernel, id);
    for (const uint32_t id : {UINT32_MAX - 1, UINT32_MAX, 1U, 2U}) {
        ASSERT_NE(table.answer(id, 0), nullptr);
        EXPECT_EQ(raw(table.answer(id, 0)->origin.at), id);
    }
    EXPECT_EQ(table.answer(3, 0), nullptr);
}

TEST_F(CudaLaunches, TheEarliestUnansweredOneHoldsStepsBack) {
    add(1, Expect::kernel, 100);
    add(2, Expect::kernel, 200);
    add(3, Expect::nothing, 50);
    EXPECT_EQ(pending_at(0), 100);
    table.answer(1, 0);
    EXPECT_EQ(pending_at(0), 200);
    table.answer(2, 0);
    EXPECT_EQ(pending_at(0), 0);
}

TEST_F(CudaLaunches, TheDriversIdAnswersTheRuntimesCall) {
    add(2, Expect::nothing, 100, 1);
    add(1, Expect::kernel, 100);
    EXPECT_EQ(table.answer(2, 0)->correlation, 1);
    EXPECT_EQ(pending_at(0), 0);
}

TEST_F(CudaLaunches, AGraphIsAwaitedUntilItsRecordsStopComing) {
    add(1, Expect::graph, 100);
    table.answer(1, 2 * second_ns);
    EXPECT_EQ(pending_at(2 * second_ns + second_ns / 2), 100);
    EXPECT_EQ(pending_at(4 * second_ns), 0);
    EXPECT_THAT(passed_on, IsEmpty());
}

TEST_F(CudaLaunches, AKernelWithoutARecordIsALossAndACopyIsNot) {
    add(1, Expect::copy, 100);
    add(2, Expect::kernel, 200);
    EXPECT_EQ(pending_at(0), 100);
    EXPECT_EQ(pending_at(5 * second_ns), 200);
    EXPECT_EQ(pending_at(10 * second_ns), 0);
    EXPECT_THAT(passed_on, ElementsAre(2));
}

TEST_F(CudaLaunches, ADropCastsDoubtOnAllThatMayLackARecord) {
    add(1, Expect::kernel, 100);
    add(2, Expect::graph, 200);
    add(3, Expect::kernel, 300);
    table.answer(1, 0);
    table.answer(2, 0);
    table.give_up(0, keep);
    EXPECT_EQ(pending_at(0), 0);
    EXPECT_THAT(passed_on, ElementsAre(2, 3));
}

}  // namespace
}  // namespace ptk::cuda
