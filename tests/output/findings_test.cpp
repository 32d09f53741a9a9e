#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "output/text/report.hpp"
#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string text_of(int steps, const std::string& span, int64_t span_ns) {
    made_up::Run run;
    run.repeat(steps, [&](int i) {
        run.spend(Line::op, 8'000'000);
        run.spend({Line::sample, span}, i == 5 ? 9 * span_ns : span_ns);
    });
    return text_report(run.report(), {}, {.width = 200});
}

TEST(FindingsText, AFindingHasItsEvidenceItsFixAndTheRateToExpect) {
    const std::string text = text_of(16, "sort", 2'000'000);
    EXPECT_THAT(text, HasSubstr("slow sampling; if all of it went, 111 tokens/s (+22%)"));
    EXPECT_THAT(text, HasSubstr("2.00 ms a step (18.2%) with no op running"));
    EXPECT_THAT(text, HasSubstr("Cut to the top candidates"));
    EXPECT_THAT(text, HasSubstr("step 5 took 26.0 ms, not 10.0 ms: +16.0 ms in sample: sort"));
}

TEST(FindingsText, AHealthyRunAndAShortOneEachSaySo) {
    EXPECT_THAT(text_of(16, "sort", 1000), HasSubstr("nothing to fix here but the ops"));
    EXPECT_THAT(text_of(3, "sort", 1000), HasSubstr("cannot tell what to fix from 3 timed steps"));
}

TEST(FindingsText, SlowStepsThatMakeNoFindingAreStillOwnedUpTo) {
    made_up::Run run;
    run.repeat(30, [&](int i) { run.launch(i == 9 ? 1000 : 0, 100); });
    EXPECT_THAT(text_report(run.report(), {}, {.width = 200}),
                HasSubstr("nothing to fix here but the ops, though 1 slow step lost 25.0% of the time"));
}

TEST(FindingsText, ItPromisesOnlyTheSlowStepsThatItCanShow) {
    made_up::Run run;
    run.repeat(600, [&](int i) { run.spend(Line::op, i % 10 == 9 ? 5000 : 1000); });
    EXPECT_THAT(text_report(run.report(), {}, {.width = 200}), HasSubstr("47 more with --slow (60 slow steps in all)"));
    EXPECT_THAT(text_report(run.report(), {.slow = true}, {.width = 200}), HasSubstr("and 12 more"));
}

TEST(FindingsText, OpsThatOutrunTheBandwidthGetNoShareOfIt) {
    made_up::Run run;
    run.summary.facts = {{"memory_bandwidth", "10000000000"}};
    run.repeat(2, [&](int) { run.spend({Line::op, "product"}, 1000, {.bytes = 30'000}); });
    EXPECT_THAT(text_report(run.report(), {}, {.width = 200}),
                HasSubstr("ops move 30.0 GB/s, more than the memory's 10.0 GB/s"));
}

TEST(FindingsText, ANameCannotDriveTheTerminal) {
    EXPECT_THAT(text_of(16, "\x1b[2J", 2'000'000), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace ptk
