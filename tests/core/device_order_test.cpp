#include <gmock/gmock.h>

#include <vector>

#include "core/devices/overlapped_ops.hpp"
#include "core/devices/stream_order.hpp"

namespace ptk {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(StreamOrder, AGraphsBranchesMayOverlapButNoLaterLaunch) {
    std::vector<StreamWork> work{
        {0, 900'000, 1}, {10'000, 20'000, 1}, {900'000, 9'000'000, 2}, {1'000'000, 1'100'000, 3}};
    EXPECT_EQ(settle_stream(work), 1'100'000);
    EXPECT_THAT(work,
                ElementsAre(FieldsAre(0, 900'000, 1, 0, true), FieldsAre(10'000, 20'000, 1, 0, true),
                            FieldsAre(900'000, 9'000'000, 2, 0, false), FieldsAre(1'000'000, 1'100'000, 3, 0, true)));
}

TEST(StreamOrder, AnEarlyStartIsChargedFromTheEndOfAnEarlierDelivery) {
    std::vector<StreamWork> work{{10, 102, 1}};
    settle_stream(work, 100);
    EXPECT_EQ(work[0].begin_ns, 100);
}

std::vector<int64_t> shared_ends(std::vector<SizedOp> ops) {
    share_overlapped_time(ops);
    std::vector<int64_t> ends;
    ends.reserve(ops.size());
    for (const SizedOp& op : ops) ends.push_back(op.span.end_ns);
    return ends;
}

TEST(OverlappedOps, OpsThatEndTogetherShareTheirTimeByBytes) {
    EXPECT_THAT(shared_ends({{{0, 100}, 1000}, {{100, 498}, 2000}, {{498, 499}, 1000, true}, {{499, 500}, 1000, true}}),
                ElementsAre(100, 300, 400, 500));
}

TEST(OverlappedOps, CredibleTimesAndOpsBehindABarrierStayAsMeasured) {
    EXPECT_THAT(shared_ends({{{0, 100}, 1000}, {{100, 400}, 1000, true}, {{400, 401}, 1000}}),
                ElementsAre(100, 400, 401));
}

}  // namespace
}  // namespace ptk
