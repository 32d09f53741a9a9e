#include <gmock/gmock.h>

#include "analysis/findings/limit.hpp"
#include "analysis/findings/machine.hpp"
#include "analysis/findings/set_up.hpp"
#include "output/words/advice.hpp"
#include "output/words/findings.hpp"
#include "support/made_up_runs.hpp"

namespace ptk {
namespace {

using made_up::ms;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum FindingKind;

struct System {
    double running = 2;
    double waiting = 0;
    double stolen = 0;
    double throttled = 0;
    double others = 0;
    int64_t allowed = 2;
    double quota = 0;
    int64_t efficiency_cores = 0;
};

class Causes : public testing::Test {
protected:
    Causes() { settings() = {{"engine", "llama.cpp"}, {"build", "ggml-1.0.0"}, {"threads", "2"}}; }

    std::map<std::string, std::string>& settings() { return run_.names.lanes[0].settings; }

    void decodes(
        const System& system, const std::function<void()>& more = [] {}) {
        const auto rate = [](double cpus) { return std::llround(cpus * one_cpu); };
        run_.repeat(20, [&](int) {
            run_.spend({Line::op, "MUL_MAT", "", "w"}, 10 * ms);
            more();
            std::vector<Mark>& marks = run_.steps.back().marks;
            marks.push_back({0, MarkKind::cpu_use, no_index, {rate(system.running), rate(system.waiting), 2}});
            marks.push_back(
                {0, MarkKind::cpu_taken, no_index, {rate(system.stolen), rate(system.throttled), rate(system.others)}});
            marks.push_back({0,
                             MarkKind::cpu_limits,
                             no_index,
                             {system.allowed, system.allowed - system.efficiency_cores, rate(system.quota)}});
        });
    }

    std::vector<FindingKind> kinds() const {
        std::vector<FindingKind> found;
        for (const Finding& finding : run_.decode().verdict.findings) found.push_back(finding.kind);
        return found;
    }
    Finding top() const { return run_.decode().verdict.findings.at(0); }

    made_up::Run run_;
};

TEST_F(Causes, AHealthyRunListsItsChecks) {
    decodes({});
    EXPECT_THAT(kinds(), IsEmpty());
    EXPECT_THAT(conclusion_of(run_.decode()), HasSubstr("time between steps, threads, contention"));
}

TEST_F(Causes, AnInputWithoutTheSystemsFiguresSaysThatTheyWereNotChecked) {
    run_.repeat(20, [&](int) { run_.spend(Line::op, ms); });
    EXPECT_THAT(conclusion_of(run_.decode()), HasSubstr("Not checked: threads and contention"));
}

TEST_F(Causes, AQuotaBoundsTheThreadsOfALargeMachine) {
    settings()["threads"] = "64";
    decodes({.running = 4, .waiting = 60, .throttled = 60, .allowed = 64, .quota = 4});
    EXPECT_THAT(kinds(), ElementsAre(too_many_threads));
    EXPECT_THAT(arguments_of(top()), ElementsAre("-t", "4"));
}

TEST_F(Causes, EfficiencyCoresDoNotCountTowardsTheRightThreads) {
    settings()["threads"] = "12";
    decodes({.running = 12, .allowed = 12, .efficiency_cores = 4});
    EXPECT_THAT(kinds(), IsEmpty()) << "a core's second hardware thread is no efficiency core";
    run_.summary.facts[performance_cores_fact] = "8";
    EXPECT_THAT(kinds(), ElementsAre(too_many_threads));
    EXPECT_THAT(arguments_of(top()), ElementsAre("-t", "8"));
    EXPECT_TRUE(top().worth_trying);
}

TEST_F(Causes, OllamaGetsAnOptionAndNoArguments) {
    settings() = {{"engine", "ollama"}, {"threads", "8"}};
    decodes({.waiting = 6});
    EXPECT_THAT(arguments_of(top()), IsEmpty());
    EXPECT_THAT(fix_of(top()), HasSubstr("num_thread=2 in the request's options"));
}

TEST_F(Causes, StealIsTheHypervisorsAndHidesTheHostTimeThatItExplains) {
    decodes({.running = 1.2, .stolen = 0.8}, [&] { run_.spend(Line::host, 2 * ms); });
    EXPECT_THAT(kinds(), ElementsAre(cpu_contention));
    EXPECT_EQ(top().subject, "the hypervisor");
}

TEST_F(Causes, ASymptomThatCostsFarMoreThanACauseComesFirst) {
    settings()["threads"] = "1";
    decodes({.running = 1}, [&] { run_.spend(Line::sample, 50 * ms); });
    EXPECT_THAT(kinds(), ElementsAre(sampling, too_few_threads));
}

TEST_F(Causes, MoreThreadsAreNoCureAtTheMemorysLimit) {
    settings()["threads"] = "1";
    decodes({.running = 1});
    for (Step& step : run_.steps) step.shapes[0].bytes = 90'000'000;
    run_.summary.facts[memory_bandwidth_fact] = "30000000000";
    EXPECT_THAT(kinds(), ElementsAre(too_few_threads));
    run_.summary.facts[memory_bandwidth_fact] = "10000000000";
    EXPECT_THAT(kinds(), IsEmpty());
}

TEST_F(Causes, MoreThreadsPromiseAGainOnlyFarBelowTheMemorysLimit) {
    settings()["threads"] = "1";
    decodes({.running = 1});
    for (Step& step : run_.steps) step.shapes[0].bytes = 215'000'000;
    run_.summary.facts[memory_bandwidth_fact] = "38000000000";
    EXPECT_TRUE(top().worth_trying);
    EXPECT_EQ(top().range.value().low, 1);
    run_.summary.facts[memory_bandwidth_fact] = "76000000000";
    EXPECT_FALSE(top().worth_trying);
    EXPECT_GT(top().range.value().low, 1.15);
}

TEST_F(Causes, ABandwidthFromABusyMachineGivesNoLimit) {
    decodes({});
    for (Step& step : run_.steps) step.shapes[0].bytes = 90'000'000;
    run_.summary.facts[disturbed_bandwidth_fact] = "9490000000";
    EXPECT_EQ(limit_of(run_.decode()), "");
}

TEST_F(Causes, OnlyInstructionsThatTheCpuHasAreMissed) {
    settings()["vector_instructions"] = "neon";
    decodes({});
    run_.summary.facts[cpu_instructions_fact] = "dotprod";
    EXPECT_THAT(kinds(), ElementsAre(instruction_set));
    settings()["vector_instructions"] = "sse3+avx2";
    run_.summary.facts[cpu_instructions_fact] = "avx2+avx512";
    EXPECT_THAT(kinds(), IsEmpty());
}

TEST_F(Causes, LayersOnTheCpuAreAFindingOnlyBesideAGpu) {
    settings().insert({{"layers", "30"}, {"layers_offloaded", "0"}});
    decodes({});
    EXPECT_THAT(kinds(), IsEmpty());
    settings()["gpu"] = "CUDA0";
    EXPECT_THAT(arguments_of(top()), ElementsAre("-ngl", "31"));
    EXPECT_TRUE(top().worth_trying);
}

TEST_F(Causes, DecodesThatGrowByTheirOwnOutputHaveNoCache) {
    decodes({});
    for (uint32_t tokens = 10; Step & step : run_.steps) step.input_tokens = tokens++;
    EXPECT_THAT(kinds(), ElementsAre(no_cache));
    // A server that takes on one more sequence in each step emits more too.
    for (Step& step : run_.steps) step.output_tokens = step.input_tokens;
    EXPECT_THAT(kinds(), IsEmpty());
}

TEST_F(Causes, ALossySettingSaysSoAndIsNeverInTheArgumentsForAttention) {
    settings().insert({{"flash_attention", "on"}, {"cache_type", "f16"}});
    decodes({}, [&] { run_.spend({Line::op, "FLASH_ATTN_EXT"}, 20 * ms); });
    EXPECT_THAT(arguments_of(top()), ElementsAre("-fa", "off"));
    EXPECT_THAT(fix_of(top()), HasSubstr("-ctk q8_0 -ctv q8_0 (changes the output)"));
    EXPECT_EQ(gain_of(top()), "only a trial can tell the gain");
}

TEST(Settings, AreSpelledForTheEnginesVersion) {
    const auto words = [](const char* build, Setting setting) {
        const auto change = change_for(EngineKind::llama_cpp, {.settings = {{"build", build}}}, setting);
        return change ? change->words : std::vector<std::string>{};
    };
    EXPECT_THAT(words("ggml-0.0.6191", Setting::flash_attention_on), ElementsAre("-fa"));
    EXPECT_THAT(words("ggml-0.12.0-abc", Setting::flash_attention_on), ElementsAre("-fa", "on"));
    EXPECT_THAT(words("ggml-0.12.0", Setting::locked_model), ElementsAre("--mlock"));
    EXPECT_THAT(words("ggml-0.20.0", Setting::locked_model), IsEmpty());
    EXPECT_THAT(words("ggml-1.0.0", Setting::locked_model), ElementsAre("--load-mode", "mmap+mlock"));
}

TEST(Settings, OnlyTheAuthorOfAnEngineIsToldToChangeItsCode) {
    for (size_t kind = 0; kind < finding_names.size(); ++kind) {
        const Finding finding{.kind = static_cast<FindingKind>(kind), .engine = EngineKind::llama_cpp};
        EXPECT_THAT(fix_of(finding), testing::Not(testing::ContainsRegex("kernel|another thread|spans|Fuse")));
    }
    EXPECT_THAT(fix_of({.kind = dominant_op}), HasSubstr("Tune that kernel"));
}

class Between : public testing::Test {
protected:
    void step_at(int64_t begin_ms, Phase phase, std::vector<Mark> marks = {}) {
        run_.steps.push_back(made_up::step(begin_ms * ms, (begin_ms + 1) * ms, phase));
        run_.steps.back().marks = std::move(marks);
    }
    static Mark joined(int64_t request) { return {0, MarkKind::request_joined, no_index, {request}}; }

    made_up::Run run_;
};

TEST_F(Between, AStallOfAnyLengthCountsAndTheWaitForANewPromptDoesNot) {
    step_at(0, Phase::prefill);
    step_at(60'001, Phase::decode);
    step_at(90'000, Phase::prefill);
    step_at(90'003, Phase::decode);
    const LaneReport lane = run_.report().lanes.at(0);
    EXPECT_EQ(lane.phases[index_of(Phase::decode)].between_ns, 60'002 * ms);
    EXPECT_EQ(lane.phases[index_of(Phase::prefill)].between_ns, 0);
}

TEST_F(Between, WithRequestsOnlyAnOpenOneMakesItCount) {
    step_at(0, Phase::decode, {joined(1)});
    step_at(3, Phase::decode, {joined(1), {0, MarkKind::request_ended, no_index, {1}}});
    step_at(5000, Phase::decode, {joined(2)});
    EXPECT_EQ(run_.decode().between_ns, 2 * ms);
}

TEST_F(Between, StepsWithNoPhaseShowTheirElapsedTimeInstead) {
    step_at(0, Phase::other);
    step_at(9, Phase::other);
    const PhaseReport other = run_.report().lanes.at(0).phases[index_of(Phase::other)];
    EXPECT_EQ(other.between_ns, 0);
    EXPECT_EQ(other.span_ns, 10 * ms);
}

}  // namespace
}  // namespace ptk
