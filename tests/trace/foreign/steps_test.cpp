#include <gmock/gmock.h>

#include "import.hpp"
#include "trace/foreign/dialects/step_marks.hpp"

namespace ptk::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(ForeignSteps, MarksTellPhaseAndTokens) {
    const auto expect = [](const char* name, Phase phase, uint32_t input, uint32_t output) {
        EXPECT_THAT(foreign::parse_step_mark(name).value(),
                    FieldsAre(testing::_, phase, input, output, Role::main, testing::_))
            << name;
    };
    expect("ProfilerStep#6", Phase::other, 0, 0);
    expect("execute_context_2(6144)_generation_3(3)", Phase::mixed, 6147, 3);
    expect("execute_context_1(888_788544)_generation_0(0)", Phase::prefill, 888, 0);
    expect("execute_context_0(0)_generation_0(0)", Phase::other, 0, 0);
    expect("execute_64_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq64sk9sqsq1sqsk9)", Phase::decode, 64, 32);
    expect("execute_new_0_cached_5", Phase::decode, 5, 5);
    expect("step[DECODE bs=32]", Phase::decode, 32, 32);
    expect("step[EXTEND bs=15 toks=15360]", Phase::prefill, 15360, 0);
    expect("step[MIXED bs=3 c=1 g=2 c_sqsq=25 c_sq=5 g_sq=2]", Phase::mixed, 7, 2);
    expect("step[IDLE bs=0]", Phase::other, 0, 0);
    EXPECT_FALSE(foreign::parse_step_mark("execute_model"));
    EXPECT_FALSE(foreign::parse_step_mark("step[3]"));
}

TEST(ForeignSteps, TheOutermostMarkIsTheStepAndInnerOnesCountOnce) {
    const auto result = import(trace_of({
        mark("ProfilerStep#1", 0, 100),
        mark("execute_context_0(0)_generation_4(4)", 10, 40, 5),
        mark("step[DECODE bs=4]", 15, 35, 5),
        mark("step[EXTEND bs=1 toks=50]", 50, 90),
    }));
    EXPECT_THAT(result.lines, ElementsAre("step mixed 0-100"));
    EXPECT_EQ(result.steps[0].input_tokens, 54);
    EXPECT_EQ(result.steps[0].output_tokens, 4);
}

TEST(ForeignSteps, WorkBelongsToTheStepThatLaunchedItOnAnyThread) {
    const auto result = import(trace_of({
        mark("ProfilerStep#1", 0, 10),
        call("cudaGraphLaunch", 8, 12, 1, 5),
        mark("ProfilerStep#2", 20, 30),
        call("cudaLaunchKernel", 15, 16, 2),
        call("cudaLaunchKernel", 20, 22, 3),
        work("a", 11, 25, 1),
        work("b", 25, 40, 1),
        work("between", 40, 45, 2),
        work("c", 45, 50, 3),
        mark("ProfilerStep#3", 30, 31),
    }));
    EXPECT_THAT(result.lines,
                ElementsAre("step other 0-10", "  encode cudaGraphLaunch 8-12", "  op a 11-25", "  op b 25-40",
                            "outside encode cudaLaunchKernel 15-16", "outside op between 40-45", "step other 20-30",
                            "  encode cudaLaunchKernel 20-22", "  op c 45-50", "step other 30-31 incomplete"));
    const Step& first = result.steps[0];
    EXPECT_THAT(first.details.at(first.events[2].detail), FieldsAre(8000, 12000, first.events[0].track, -1));
    EXPECT_THAT(result.notes(), HasSubstr("1 of 4 device events (0.005 ms) were launched outside"));
}

TEST(ForeignSteps, UnlinkedWorkComesBeforeTheStepThatItHeldUp) {
    const auto result = import(trace_of({mark("ProfilerStep#1", 0, 99), call("cudaLaunchKernel", 1, 2, 5),
                                         work("old", 3, 50, 4), work("a", 50, 60, 5)}));
    EXPECT_EQ(result.lines.at(0), "outside op old 3-50");
    EXPECT_THAT(result.summary.losses, ElementsAre(Pair("unlinked_op", 1)));
}

TEST(ForeignSteps, ALateFirstOpIsBacklogUnlessAnotherQueueExplainsIt) {
    std::vector events{call("cudaLaunchKernel", 1, 2, 1), work("late", 8000, 8010, 1)};
    EXPECT_EQ(import(trace_of(events)).steps.at(0).ready_ns, 8'000'000);
    events.insert(events.end(), {call("cudaLaunchKernel", 0, 1, 2), work("awaited", 2, 7999, 2, 8)});
    EXPECT_EQ(import(trace_of(events)).steps.at(0).ready_ns, no_time);
}

TEST(ForeignSteps, AHiccupDoesNotTurnSecondsOfHostTimeIntoBacklog) {
    const auto result =
        import(trace_of({call("cudaMalloc", 0, 9'000'000, 1), call("cudaLaunchKernel", 9'000'000, 9'000'005, 2),
                         work("late", 9'004'000, 9'004'005, 2)}));
    EXPECT_EQ(result.steps.at(0).ready_ns, no_time);
}

TEST(ForeignSteps, WithoutLaunchesWorkBelongsWhereItRan) {
    const auto result = import(trace_of({
        event("gpu_user_annotation", "step[DECODE bs=1]", 0, 100, R"("pid":0,"tid":7)"),
        work("a", 0, 60, 1),
        work("b", 40, 100, 2, 8),
    }));
    EXPECT_THAT(result.lines, ElementsAre("step decode 0-100", "  op a 0-60", "  op b 40-100"));
}

TEST(ForeignSteps, ACutThatPartsALaunchFromItsKernelLeavesTheStepIncomplete) {
    const std::string text = trace_of({mark("ProfilerStep#1", 0, 10), call("cudaLaunchKernel", 1, 2, 1),
                                       call("cudaLaunchKernel", 3, 4, 2), work("a", 3, 4, 1), work("b", 5, 6, 2)});
    EXPECT_FALSE(import(text.substr(0, text.size() - 2)).steps.at(0).incomplete);
    EXPECT_TRUE(import(text.substr(0, text.size() - 9)).steps.at(0).incomplete);
}

TEST(ForeignSteps, RunsSideBySideGetLanesOfTheirOwn) {
    const auto result = import(trace_of({
        mark("model_run", 0, 100, 1),
        mark("model_run", 10, 50, 2),
        mark("model_run", 110, 120, 2),
        event("", "first", 20, 30, R"("pid":9,"tid":1)"),
        event("", "second", 20, 30, R"("pid":9,"tid":2)"),
        event("", "third", 110, 115, R"("pid":9,"tid":2)"),
    }));
    EXPECT_THAT(result.lines, ElementsAre("step other 0-100", "  op first 20-30", "step other 10-50",
                                          "  op second 20-30", "step other 110-120", "  op third 110-115"));
    EXPECT_EQ(result.steps[1].lane, 1);
    EXPECT_EQ(result.steps[2].lane, 0);
}

TEST(ForeignSteps, StepOnTakesAWholeNameOrElseAPartOfOne) {
    const std::string text = trace_of({mark("ProfilerStep#1", 0, 100), mark("token", 0, 10), mark("tokenize", 20, 30),
                                       event("python_function", "engine.py(12): run_batch", 40, 50)});
    const auto exact = import(text, "token");
    ASSERT_EQ(exact.steps.size(), 1);
    EXPECT_EQ(exact.steps[0].end_ns, 10'000);
    EXPECT_EQ(import(text, "tok").steps.size(), 2);
    EXPECT_THAT(import(text, "run_batch").lines, Contains("step other 40-50"));
    EXPECT_THAT(import_error(text, "decode"), AllOf(HasSubstr("\"decode\""), HasSubstr("\"tokenize\" (1)")));
}

TEST(ForeignSteps, NegativeTimesAreShiftedAndZeroedOnesDropped) {
    EXPECT_THAT(import(trace_of({event("", "a", -5, 5)})).lines, ElementsAre("step other 0-10", "  op a 0-10"));
    const auto result = import(trace_of(
        {work("lost", 0, 0, 1), event("cpu_op", "lost", -1, 3), work("a", 1712867402348256, 1712867402348257, 2)}));
    EXPECT_EQ(result.steps.at(0).events.size(), 1);
    EXPECT_THAT(result.summary.losses, ElementsAre(Pair("invalid_timestamp", 2)));
}

TEST(ForeignSteps, ALoopAroundStepsIsNoOpOfTheFirst) {
    const auto result = import(
        trace_of({event("", "generate", 0, 25), event("", "worker", 2, 20, R"("pid":9,"tid":2)"), mark("token", 0, 10),
                  event("", "late", 5, 12, R"("pid":9,"tid":3)"), mark("token", 10, 20), event("", "matmul", 13, 18)}),
        "token");
    EXPECT_THAT(result.lines, ElementsAre("step other 0-10", "  op late 5-12", "outside op generate 0-25",
                                          "outside op worker 2-20", "step other 10-20", "  op matmul 13-18"));
    const auto lone = import(trace_of({event("", "generate", 0, 25), mark("token", 0, 10)}), "token");
    EXPECT_THAT(lone.lines, ElementsAre("step other 0-10", "outside op generate 0-25"));
}

/// Two ranks that launch with one id, the second just before the first's kernel starts.
Imported import_merged(const std::string& first, const std::string& second) {
    std::vector<std::string> events;
    for (const int rank : {0, 1}) {
        const auto on = [&](int pid) {
            return R"("tid":7,"args":{"correlation":1},"pid":")" + (rank == 0 ? first : second) +
                   std::to_string(pid + rank) + '"';
        };
        events.push_back(event("user_annotation", "ProfilerStep#1", rank, 50, on(250)));
        events.push_back(event("cuda_runtime", "cudaLaunchKernel", 2 + rank, 5, on(250)));
        events.push_back(event("kernel", "gemm", 10, 20 + rank, on(0)));
    }
    return import(trace_of(events));
}

TEST(ForeignSteps, MergedRanksKeepTheirOwnKernelsOrTheDoubtIsTold) {
    const auto labelled = import_merged("[TP00] ", "[TP01] ");
    EXPECT_THAT(labelled.lines, ElementsAre("step other 0-50", "  encode cudaLaunchKernel 2-5", "  op gemm 10-20",
                                            "step other 1-50", "  encode cudaLaunchKernel 3-5", "  op gemm 10-21"));
    EXPECT_THAT(labelled.summary.notes, testing::IsEmpty());
    EXPECT_THAT(import_merged("", "").notes(), HasSubstr("2 of 2 device events match launches in several processes"));
}

TEST(ForeignSteps, ALastMarkThatLaunchesNothingEmitsNoTokens) {
    const auto result = import(trace_of({mark("step[DECODE bs=32]", 0, 100), call("cudaLaunchKernel", 1, 2, 1),
                                         work("gemm", 3, 99, 1), mark("step[DECODE bs=32]", 100, 101)}));
    EXPECT_EQ(result.steps.at(0).output_tokens, 32);
    EXPECT_TRUE(result.steps.at(1).incomplete);
    EXPECT_EQ(result.steps.at(1).output_tokens, 0);
}

}  // namespace
}  // namespace ptk::test
