// The search, against a model of an engine whose best settings are known.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "analysis/tune/load.hpp"
#include "analysis/tune/search.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

using Outcome = Attempt::Outcome;

constexpr std::string_view made_up_help = R"(----- common params -----

-t,    --threads N                      threads
-tb,   --threads-batch N                threads for prompts
-b,    --batch-size N                   batch
-ub,   --ubatch-size N                  micro-batch
-fa,   --flash-attn [on|off|auto]       attention
                                        -x is no option here
-p,    --prompt PROMPT                  prompt
-ctk,  --cache-type-k TYPE              keys
-ctv,  --cache-type-v TYPE              values
-i,    --interactive                    chat
-st,   --single-turn                    one turn
-cnv,  --conversation, -no-cnv, --no-conversation
                                        chat or not
)";

LlamaCommand completion(Words flags) {
    flags.insert(flags.begin(), "llama-completion");
    return {flags, made_up_help};
}

TEST(LlamaCommand, ChangesAnOptionUnderAnyNameAndNeverAValueOrAWrappersOption) {
    const LlamaCommand command{
        {"wrap", "-t", "9", "bin/llama-completion", "-p", "-t", "--threads", "8", "--flash_attn", "on"}, made_up_help};
    EXPECT_EQ(command.with({"-t", "2", "-fa", "off", "-ub", "64"}).value_or(command).words(),
              (Words{"wrap", "-t", "9", "bin/llama-completion", "-p", "-t", "--threads", "2", "--flash_attn", "off",
                     "-ub", "64"}));
    EXPECT_FALSE(command.with({"-x"}));
    EXPECT_EQ(command.without("-t").value_of("-p"), "-t");
    EXPECT_EQ(command.without("-t").value_of("-t"), std::nullopt);
}

TEST(LlamaCommand, RefusesAChatButNotItsOpposite) {
    const auto is_interactive = testing::ThrowsMessage<Error>(testing::HasSubstr("interactive"));
    EXPECT_THAT([] { completion({"-i"}); }, is_interactive);
    EXPECT_THAT([] { completion({"-cnv"}); }, is_interactive);
    EXPECT_NO_THROW(completion({"-cnv", "-st"}));
    EXPECT_NO_THROW(completion({"-no-cnv", "-p", "-i"}));
}

/// Four cores. It takes 1 s for 500 prompt tokens and 1 s for 100 generated ones, times what `slowdowns` gives.
class ModelEngine : public TrialRunner {
public:
    using Settings = std::map<std::string, std::string>;

    std::function<std::pair<double, double>(const Settings&)> slowdowns = [](const Settings&) {
        return std::pair{1., 1.};
    };
    std::function<double(const Settings&)> worst_wait_ns;
    std::function<bool(const Settings&)> crashes = [](const Settings&) { return false; };
    double noise = 0.02;
    double left = 120;
    size_t runs_until_interrupt = SIZE_MAX;
    std::mt19937 random{1};

    TrialRun run(const LlamaCommand& command, double limit_seconds, const std::string&) override {
        const std::string threads = command.value_of("-t").value_or("4");
        const Settings settings{{"build", "ggml-0.30.0"},
                                {"threads", threads},
                                {"batch_threads", command.value_of("-tb").value_or(threads)},
                                {"micro_batch", command.value_of("-ub").value_or("512")},
                                {"cache_type", command.value_of("-ctk").value_or("f16")},
                                {"flash_attention", command.value_of("-fa").value_or("on")}};
        if (runs_until_interrupt-- == 0) return {.end = TrialEnd::interrupt};
        if (crashes(settings)) return {.end = TrialEnd::failed, .problem = "crashed"};
        const double scale = 1e9 * std::exp(std::normal_distribution{0.0, noise}(random));
        const auto [prefill, decode] = slowdowns(settings);
        const auto phase = [](double tokens, double ns) {
            return PhaseTime{tokens, ns, {{attention_part, 0.3 * ns}, {products_part, 0.7 * ns}}};
        };
        TrialRun run{.seconds = (prefill + decode) * scale / 1e9};
        run.profile = {.phases = {phase(500, prefill * scale), phase(100, decode * scale)},
                       .largest_step = 500,
                       .cpu_use = {.ns = 1, .allowed = 3.9999999, .cores = 3.9999999},
                       .lane = {.settings = settings}};
        if (worst_wait_ns) run.profile.served = Served{1e9 * run.seconds, 100, worst_wait_ns(settings)};
        const double allowed = std::min(limit_seconds, left);
        for (int step = 0; step <= 100 && run.seconds * step / 100 <= allowed; ++step) {
            run.profile.progress_ns.push_back(run.seconds * step * 1e7);
        }
        if (run.seconds > allowed) run.end = left < limit_seconds ? TrialEnd::budget : TrialEnd::over_limit;
        run.seconds = std::min(run.seconds, allowed);
        left -= run.seconds;
        return run;
    }
    double seconds_left() const override { return left; }
};

std::pair<double, double> scales_with_threads(const ModelEngine::Settings& settings) {
    return {4 / std::stod(settings.at("batch_threads")), 4 / std::stod(settings.at("threads"))};
}

std::optional<Outcome> outcome_of(const Tuning& tuning, const Words& words) {
    const auto found =
        std::ranges::find(tuning.attempts, words, [](const Attempt& each) { return each.candidate.words(); });
    return found != tuning.attempts.end() ? std::optional{found->outcome} : std::nullopt;
}

TEST(Search, ProvesTheGainOfTwoChangesAndSpellsThemForOllama) {
    ModelEngine engine;
    engine.slowdowns = [](const auto& settings) {
        const auto [prefill, decode] = scales_with_threads(settings);
        return std::pair{prefill * (settings.at("flash_attention") == "off" ? 3 : 1), decode};
    };
    const Tuning tuning = search_settings(completion({"-t", "2", "-fa", "off"}), engine, false);
    EXPECT_EQ(tuning.best(), completion({"-t", "4", "-fa", "on"}).words());
    const Estimate interval = tuning.gain.value_or(Gain{}).interval.value_or(Estimate{});
    EXPECT_LT(interval.low, 4);
    EXPECT_GT(interval.high, 4);
    ASSERT_EQ(tuning.for_ollama.size(), 2U);
    EXPECT_EQ(tuning.for_ollama[0].words, Words{"num_thread=4"});
    EXPECT_EQ(tuning.for_ollama[1].words, Words{"OLLAMA_FLASH_ATTENTION=1"});
}

TEST(Search, GivesEachPhaseItsOwnThreads) {
    ModelEngine engine;
    engine.slowdowns = [](const auto& settings) {
        return std::pair{scales_with_threads(settings).first, settings.at("threads") == "2" ? 1. : 3.};
    };
    const LlamaCommand best{search_settings(completion({"-t", "2"}), engine, false).best(), made_up_help};
    EXPECT_EQ(best.value_of("-t"), "2");
    EXPECT_EQ(best.value_of("-tb"), "4");
}

TEST(Search, ClaimsAGainFromNoiseInAtMostOneRunOfTwenty) {
    int claims = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        ModelEngine engine;
        engine.noise = 0.1;
        engine.random.seed(seed);
        claims += search_settings(completion({}), engine, true).is_proved;
    }
    EXPECT_LE(claims, 5);
}

TEST(Search, TriesALossySettingOnlyWhenAllowed) {
    for (const bool allowed : {false, true}) {
        ModelEngine engine;
        engine.slowdowns = [](const auto& settings) {
            return std::pair{1., settings.at("cache_type") == "f16" ? 2 : 1.};
        };
        const Tuning tuning = search_settings(completion({}), engine, allowed);
        EXPECT_EQ(outcome_of(tuning, {"-ctk", "q8_0", "-ctv", "q8_0"}), allowed ? Outcome::kept : Outcome::lossy);
        EXPECT_EQ(tuning.is_proved, allowed);
    }
}

TEST(Search, SkipsACandidateThatCrashesAndStopsOneThatLoses) {
    ModelEngine engine;
    engine.crashes = [](const auto& settings) { return settings.at("flash_attention") == "off"; };
    engine.slowdowns = [](const auto& settings) {
        return std::pair{settings.at("micro_batch") == "512" ? 1 : 1000., 1.};
    };
    const Tuning tuning = search_settings(completion({}), engine, false);
    EXPECT_EQ(outcome_of(tuning, {"-fa", "off"}), Outcome::failed);
    EXPECT_EQ(outcome_of(tuning, {"-b", "2048", "-ub", "128"}), Outcome::slower);
    EXPECT_GT(engine.left, 110);
}

TEST(Search, CutsAVerySlowCommandShortToProveTheGainWithinTheBudget) {
    ModelEngine engine;
    engine.slowdowns = [](const auto& settings) { return std::pair{settings.at("micro_batch") == "8" ? 59 : 1., 1.}; };
    const Tuning tuning = search_settings(completion({"-ub", "8"}), engine, false);
    EXPECT_TRUE(tuning.is_proved);
    EXPECT_TRUE(tuning.gain.value_or(Gain{}).is_scaled);
    EXPECT_NEAR(tuning.gain.value_or(Gain{}).speedup, 30, 3);
}

TEST(Search, DoesNotBuyThroughputWithLongerWaits) {
    ModelEngine engine;
    engine.slowdowns = [](const auto& settings) { return std::pair{settings.at("micro_batch") == "8" ? 3 : 1., 1.}; };
    engine.worst_wait_ns = [](const auto& settings) { return settings.at("micro_batch") == "8" ? 50e6 : 500e6; };
    const Tuning tuning = search_settings(completion({"-ub", "8"}), engine, false);
    EXPECT_EQ(outcome_of(tuning, {"-b", "2048", "-ub", "512"}), Outcome::longer_waits);
    EXPECT_EQ(tuning.best(), tuning.given);
}

TEST(Search, AnInterruptLeavesTheBestSoFarUnproved) {
    ModelEngine engine;
    engine.slowdowns = scales_with_threads;
    engine.runs_until_interrupt = 2;
    const Tuning tuning = search_settings(completion({"-t", "1"}), engine, false);
    EXPECT_EQ(tuning.end, Tuning::End::interrupt);
    EXPECT_EQ(tuning.runs, 3U);
    EXPECT_EQ(tuning.changed, completion({"-t", "4"}).words());
    EXPECT_EQ(tuning.best(), tuning.given);
}

TEST(LoadReader, TakesEachRequestsPromptApartFromTheOthersTokens) {
    const Catalog catalog{.lanes = {{.settings = {{"slots", "2"}}}}};
    LoadReader reader;
    const auto step = [&](int64_t at_ns, uint32_t input_tokens, std::vector<Mark> marks) {
        Step made{.input_tokens = input_tokens, .begin_ns = at_ns};
        for (Mark& mark : marks) mark.at_ns = at_ns + 10;
        made.marks = std::move(marks);
        reader.on_step(catalog, made);
    };
    const auto mark = [](MarkKind kind, int64_t request, int64_t value) {
        return Mark{.kind = kind, .values = {request, value}};
    };
    using enum MarkKind;
    step(100, 40, {mark(request_joined, 1, 0), mark(request_first_token, 1, 1)});
    step(200, 8,
         {mark(request_joined, 1, 0), mark(request_joined, 2, 50), mark(request_token, 1, 1),
          mark(request_first_token, 2, 1), mark(request_ended, 1, 2)});
    step(9000, 5, {mark(request_joined, 3, 0), mark(request_first_token, 3, 1)});
    const Load first = reader.first_requests(100);
    ASSERT_EQ(first.requests.size(), 2U);
    EXPECT_EQ(first.recorded, 3U);
    EXPECT_TRUE(first.may_have_queued);
    EXPECT_THAT(first.requests[0], testing::FieldsAre(100, 40U, 2U, 210));
    EXPECT_THAT(first.requests[1], testing::FieldsAre(150, 7U, 1U, 210));
}

}  // namespace
}  // namespace ptk
