#include "ggml/graph/followed_sequences.hpp"

#include <gtest/gtest.h>

#include <tuple>
#include <vector>

namespace ptk::ggml {
namespace {

class Following : public testing::Test {
protected:
    using Seen = std::tuple<Phase, uint32_t, uint32_t, int>;  // tokens, late tokens, new requests

    Seen run(const GraphBatch& batch) {
        const FollowedBatch followed = sequences_.on_batch(batch);
        int begun = 0;
        for (const ggml::Run& each : sequences_.runs()) begun += each.begins_request;
        return {followed.phase, followed.tokens, followed.late_tokens, begun};
    }
    Seen at(const std::vector<int32_t>& positions, const std::vector<int32_t>& outputs) {
        return run({.tokens = static_cast<uint32_t>(positions.size()),
                    .positions = positions.data(),
                    .outputs = outputs.size(),
                    .output_rows = outputs.data()});
    }
    void TearDown() override { sequences_.release(); }

    FollowedSequences sequences_;
};

TEST_F(Following, TwoSequencesAtNeighbouringPositionsStayApart) {
    EXPECT_EQ(at({0, 1, 2, 0, 1, 2, 3}, {2, 6}), Seen(Phase::prefill, 2, 0, 2));
    EXPECT_EQ(at({3, 4}, {0, 1}), Seen(Phase::decode, 2, 0, 0));
    EXPECT_EQ(at({4, 5, 6, 7, 8}, {0, 1}), Seen(Phase::mixed, 2, 0, 1));
}

TEST_F(Following, TheNextPositionShowsHowMuchOfADraftWasAccepted) {
    at({0, 1, 2}, {2});
    EXPECT_EQ(at({3, 4, 5, 6}, {0, 1, 2, 3}), Seen(Phase::decode, 1, 0, 0));
    EXPECT_EQ(at({5, 6, 7, 8}, {0, 1, 2, 3}), Seen(Phase::decode, 1, 1, 0));
    EXPECT_EQ(at({9}, {0}), Seen(Phase::decode, 1, 3, 0));
}

TEST_F(Following, AnEarlierPositionIsANewRequestUnlessTheCacheWasShifted) {
    at({0, 1, 2, 3, 4}, {4});
    sequences_.on_shift();
    EXPECT_EQ(at({3}, {0}), Seen(Phase::decode, 1, 0, 0));
    EXPECT_EQ(at({2}, {0}), Seen(Phase::prefill, 1, 0, 1));
}

TEST_F(Following, TwoTokensAreAWarmUpUntilSomethingFollowsFromThem) {
    EXPECT_EQ(at({0, 1}, {1}), Seen(Phase::other, 0, 0, 1));
    EXPECT_EQ(at({0, 1}, {1}), Seen(Phase::other, 0, 0, 1));
    EXPECT_EQ(at({2}, {0}), Seen(Phase::decode, 1, 1, 0));
}

TEST_F(Following, WithPositionsOnADeviceTheShapesDecide) {
    EXPECT_EQ(run({.tokens = 512, .outputs = 0}), Seen(Phase::prefill, 0, 0, 1));
    EXPECT_EQ(run({.tokens = 30, .outputs = 1}), Seen(Phase::prefill, 1, 0, 0));
    EXPECT_EQ(run({.tokens = 1, .outputs = 1}), Seen(Phase::decode, 1, 0, 0));
    EXPECT_EQ(run({.tokens = 21, .outputs = 2}), Seen(Phase::mixed, 2, 0, 1));
    EXPECT_EQ(run({.tokens = 2, .outputs = 2}), Seen(Phase::decode, 2, 0, 0));
}

TEST_F(Following, WithOnlyTheEmbeddingsInSightAPromptsTokenCountsOnceItIsFedBack) {
    EXPECT_EQ(run({.tokens = 512}), Seen(Phase::prefill, 0, 0, 1));
    EXPECT_EQ(run({.tokens = 30}), Seen(Phase::prefill, 0, 0, 0));
    EXPECT_EQ(run({.tokens = 1}), Seen(Phase::decode, 1, 1, 0));
    EXPECT_EQ(run({.tokens = 1}), Seen(Phase::decode, 1, 0, 0));
    EXPECT_EQ(run({.tokens = 9}), Seen(Phase::prefill, 0, 0, 1));
}

}  // namespace
}  // namespace ptk::ggml
