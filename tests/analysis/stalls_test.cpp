// Findings in runs that have slow steps or paging beside their steady faults.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

using made_up::ms;
using Made = made_up::Run;
using Fill = std::function<void(Made&)>;

const std::set<int> irregular{7, 19, 48, 66, 91};
const std::set<int> regular{19, 39, 59, 79, 99};

std::vector<Finding> findings_of(const Fill& usual, const std::set<int>& stalled, const Fill& stall) {
    Made run;
    run.repeat(100, [&](int i) {
        usual(run);
        if (stalled.contains(i)) stall(run);
    });
    return run.decode().verdict.findings;
}

void healthy(Made& run) {
    run.launch(1, 98);
    run.spend({Line::sync, "fence"}, 1);
}

TEST(Stalls, OneSlowStartIsNoFindingButAStallThatRecursIs) {
    const Fill grow = [](Made& run) { run.spend({Line::alloc, "grow"}, 1000); };
    EXPECT_TRUE(findings_of(healthy, {0}, grow).empty());
    const std::vector<Finding> findings = findings_of(healthy, irregular, grow);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].kind, FindingKind::stalls);
    EXPECT_EQ(findings[0].subject, "grow");
    EXPECT_DOUBLE_EQ(findings[0].speedup, 1.5);
}

TEST(Stalls, AWaitOrOpsThatOnlySlowStepsHaveAreTheProgramsDoing) {
    const Finding wait = findings_of(healthy, irregular, [](Made& run) {
                             run.spend({Line::sync, "drain"}, 1000);
                         }).at(0);
    EXPECT_EQ(std::tie(wait.kind, wait.subject, wait.recoverable_ns), std::tuple(FindingKind::stalls, "drain", 5000));
    const Finding ops = findings_of(healthy, irregular, [](Made& run) {
                            for (int layer = 0; layer < 4; ++layer) {
                                run.spend({Line::op, "shift", "", "", "", layer}, 250);
                            }
                        }).at(0);
    EXPECT_EQ(std::tie(ops.kind, ops.subject, ops.recoverable_ns), std::tuple(FindingKind::stalls, "shift", 5000));
}

TEST(Stalls, AGapOrTheUsualWaitIsBlamedOnlyIfItKeepsTimeWithTheSteps) {
    const std::map<Line, Fill> stalls{{Line::gap, [](Made& run) { run.launch(999, 1); }},
                                      {Line::sync, [](Made& run) {
                                           run.spend({Line::sync, "fence"}, 999);
                                       }}};
    for (const auto& [line, stall] : stalls) {
        EXPECT_TRUE(findings_of(healthy, irregular, stall).empty());
        std::set<int> with_noise = regular;
        with_noise.insert(50);
        const Finding found = findings_of(healthy, with_noise, stall).at(0);
        EXPECT_EQ(std::tie(found.kind, found.line, found.recoverable_ns), std::tuple(FindingKind::stalls, line, 4995));
    }
}

TEST(Stalls, ChanceAndBurstsAreNotTakenForARhythm) {
    std::mt19937 random{1};
    const Fill stall = [](Made& run) { run.launch(999, 1); };
    int blamed = 0;
    for (size_t trial = 0; trial < 200; ++trial) {
        std::set<int> stalled;
        while (stalled.size() < 3 + trial % 10) stalled.insert(static_cast<int>(random() % 100));
        blamed += !findings_of(healthy, stalled, stall).empty();
    }
    EXPECT_LE(blamed, 4);
    EXPECT_TRUE(findings_of(healthy, {40, 41, 42, 43, 44, 45}, stall).empty());
}

TEST(Stalls, AUsualWaitThatIsMostlyHiddenIsNoNewOne) {
    const Fill usual = [](Made& run) {
        made_up::add(run.steps.back(), Line::sync, made_up::main_thread, run.now(), run.now() + 50);
        run.launch(0, 100);
    };
    EXPECT_TRUE(findings_of(usual, irregular, [](Made& run) { run.spend(Line::sync, 1000); }).empty());
}

TEST(Stalls, ASteadyFaultIsNotNamedAfterAStallOnItsLine) {
    const Fill usual = [](Made& run) {
        run.spend(Line::op, 80);
        run.spend({Line::host, "print"}, 20);
    };
    const Finding found = findings_of(usual, {0}, [](Made& run) { run.spend({Line::host, "load"}, 9000); }).at(0);
    EXPECT_EQ(std::tie(found.subject, found.subject_ns, found.recoverable_ns), std::tuple("print", 2000, 2000));
}

/// Ten products of 1 ms each, and one more.
void products(Made& run, int64_t output_ns) {
    for (int layer = 0; layer < 10; ++layer) {
        run.spend({Line::op, "MUL_MAT", "", layer % 2 == 0 ? "up" : "down"}, ms, {.bytes = 1000});
    }
    run.spend({Line::op, "MUL_MAT", "", "output"}, output_ns, {.bytes = 1000});
}

TEST(DominantOp, AStallElsewhereDoesNotHideIt) {
    for (const Site& where : {Site{Line::op, "MUL_MAT", "", "up"}, Site{Line::op, "JIT"}, Site{Line::host, "load"}}) {
        const Finding found =
            findings_of([](Made& run) { products(run, 8 * ms); }, {50}, [&](Made& run) { run.spend(where, 2000 * ms); })
                .at(0);
        EXPECT_EQ(std::tie(found.kind, found.subject, found.recoverable_ns),
                  std::tuple(FindingKind::dominant_op, "output", 700 * ms));
    }
}

TEST(DominantOp, AStallInAnOpDoesNotMakeItOne) {
    const Fill compile = [](Made& run) { run.spend({Line::op, "MUL_MAT", "", "output"}, 2000 * ms); };
    EXPECT_TRUE(findings_of([](Made& run) { products(run, ms); }, {0}, compile).empty());
}

/// From step `first` on, the last product takes 30 ms more than `output_ns`, while `bytes` come from storage.
PhaseReport paging(int first, int64_t output_ns, int64_t bytes) {
    Made run;
    run.repeat(100, [&](int i) {
        products(run, output_ns + (i >= first ? 30 * ms : 0));
        run.usage(i >= first ? 30 * ms : 0, 0, i >= first, i >= first ? bytes : 0);
    });
    return run.decode();
}

TEST(Paging, ItsTimeIsNotAlsoThatOfADominantOp) {
    for (const int first : {0, 20}) {
        const std::vector<Finding> findings = paging(first, ms, 50'000'000).verdict.findings;
        ASSERT_EQ(findings.size(), 1U);
        EXPECT_EQ(findings[0].kind, FindingKind::weights);
        EXPECT_EQ(findings[0].recoverable_ns, (100 - first) * (30 * ms));
    }
    const Finding beside = paging(20, 8 * ms, 50'000'000).verdict.findings.at(1);
    EXPECT_EQ(std::tie(beside.kind, beside.recoverable_ns), std::tuple(FindingKind::dominant_op, 700 * ms));
}

TEST(Paging, AFewBytesCannotHaveTakenLong) {
    for (const int first : {0, 20}) {
        const PhaseReport decode = paging(first, ms, 4096);
        EXPECT_EQ(decode.streaming.storage.value().stall_ns, std::nullopt);
        for (const Finding& finding : decode.verdict.findings) EXPECT_NE(finding.kind, FindingKind::weights);
        // At 10 MB/s, 100 kB take 10 ms.
        EXPECT_EQ(paging(first, ms, 100'000).streaming.storage.value().stall_ns, (100 - first) * (10 * ms));
    }
}

TEST(Paging, AThreadThatNeverSleptDidNotWaitForPages) {
    Made run;
    run.repeat(20, [&](int) {
        products(run, ms);
        run.usage(5 * ms, 1, 0, 50'000'000);
    });
    EXPECT_EQ(run.decode().streaming.storage.value().stall_ns, 0);
}

TEST(Paging, InOtherOpsItDoesNotHideTheDominantOne) {
    Made run;
    run.repeat(100, [&](int i) {
        products(run, 8 * ms);
        if (i < 20) return;
        run.spend({Line::op, "MUL_MAT", "", "up"}, 30 * ms);
        run.usage(30 * ms, 0, 1, 50'000'000);
    });
    const Finding found = run.decode().verdict.findings.at(1);
    EXPECT_EQ(std::tie(found.subject, found.recoverable_ns), std::tuple("output", 700 * ms));
}

TEST(Paging, AStallInAnOpThatAlsoPagesIsClaimedOnce) {
    const Fill usual = [](Made& run) { products(run, ms); };
    const std::vector<Finding> findings = findings_of(usual, irregular, [](Made& run) {
        run.spend({Line::op, "MUL_MAT", "", "output"}, 100 * ms);
        run.usage(0, 0, 0, 900'000);
    });
    int64_t claimed_ns = 0;
    for (const Finding& finding : findings) claimed_ns += finding.recoverable_ns;
    EXPECT_EQ(claimed_ns, 500 * ms);
}

}  // namespace
}  // namespace ptk
