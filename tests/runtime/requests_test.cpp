#include "runtime/support.hpp"

namespace ptk::test {
namespace {

uint64_t recorded(const char* name) { return pertoken::snapshot().find(name, {{"lane", "0"}}).histogram().count(); }

TEST(Requests, EachGivesOneFirstTokenOneMeanAndAGapForEveryLaterToken) {
    pertoken::set_enabled(true);
    on_threads(4, [](int tokens) {
        const pertoken::Request request;
        for (int i = 0; i < tokens; ++i) request.add_tokens();
        request.end();
        request.add_tokens();
    });
    EXPECT_EQ(recorded("gen_ai.server.request.duration"), 4U);
    EXPECT_EQ(recorded("gen_ai.server.time_to_first_token"), 3U);
    EXPECT_EQ(recorded("gen_ai.server.time_per_output_token"), 2U);
    EXPECT_EQ(recorded("pertoken_inter_token_latency_ns"), 3U);
}

TEST(Requests, OneTooManyIsCountedAndTheOpenOnesGoOn) {
    EXPECT_EQ(pertoken_request_begin({}).id, 0U);
    pertoken::set_enabled(true);
    std::vector<pertoken::Request> open(4096);
    EXPECT_EQ(pertoken_request_begin({}).id, 0U);
    EXPECT_EQ(losses("table_full"), 1U);
    open.pop_back();
    for (int i = 0; i < 3; ++i) EXPECT_NE(pertoken::Request{}.handle().id, 0U);
    for (const pertoken::Request& request : open) request.add_tokens();
    EXPECT_EQ(recorded("gen_ai.server.time_to_first_token"), 4095U);
}

TEST(Requests, AForkedChildHasNoneOfItsParents) {
    pertoken::set_enabled(true);
    const pertoken::Request request;
    in_child([&] {
        pertoken::Request{}.add_tokens();
        request.add_tokens();
        EXPECT_EQ(recorded("gen_ai.server.time_to_first_token"), 1U);
    });
}

}  // namespace
}  // namespace ptk::test
