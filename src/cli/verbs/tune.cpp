// pertoken tune: finds faster settings for a command of llama.cpp, and proves the gain.
#include <fmt/core.h>
#include <unistd.h>

#include <memory>

#include "analysis/tune/search.hpp"
#include "cli/experiment/generated_text.hpp"
#include "cli/experiment/process_group.hpp"
#include "cli/experiment/replay.hpp"
#include "cli/experiment/trials.hpp"
#include "cli/io/input.hpp"
#include "cli/io/network_module.hpp"
#include "cli/io/printing.hpp"
#include "cli/io/stop_signals.hpp"
#include "cli/verbs/verb.hpp"
#include "output/tune/forms.hpp"

namespace ptk {
namespace {

/// A replayed load is cut so that the budget has room for this many trials.
constexpr int64_t trials_in_budget = 30;

struct TuneArguments {
    Words command;
    int64_t budget_ns = default_budget_ns;
    bool allow_lossy = false;
    std::optional<std::string> like;
    bool json = false;
};

class EngineRunner : public TrialRunner {
public:
    EngineRunner(Trials& trials, const std::optional<Load>& load) : trials_(trials), load_(load) {}

    TrialRun run(const LlamaCommand& command, double limit_seconds, const std::string& purpose) override {
        TrialPlan plan{command.for_trial().words(), purpose, limit_seconds};
        if (load_) return serve(command, *load_, std::move(plan));
        auto [trial, run] = record(std::move(plan));
        run.profile.output = {generated_words(command, trial.output)};
        return run;
    }

    double seconds_left() const override { return trials_.seconds_left(); }

private:
    std::pair<RecordedTrial, TrialRun> record(TrialPlan plan) {
        ProgressTracker progress;
        plan.watcher = &progress;
        RecordedTrial trial = trials_.record(std::move(plan));
        TrialRun run{trial.end, profile_of(trial.report, progress), trial.seconds, trial.problem};
        return {std::move(trial), std::move(run)};
    }

    TrialRun serve(const LlamaCommand& command, const Load& load, TrialPlan plan) {
        Replay replay{load_network(), load};
        plan.command = replay.private_server(command).words();
        plan.variables = replay.variables();
        plan.is_served = [&replay] { return replay.is_done(); };
        auto [trial, run] = record(std::move(plan));
        replay.stop();
        if (run.end == TrialEnd::finished && !replay.problem().empty()) {
            run.end = TrialEnd::failed;
            run.problem = replay.problem();
        }
        Served& served = run.profile.served.emplace(replay.served());
        for (const LaneReport& lane : trial.report.lanes) {
            const auto waits = lane.requests ? lane.requests->inter_token_ns : std::nullopt;
            if (waits) served.worst_wait_ns = std::max(served.worst_wait_ns, static_cast<double>(waits->max));
        }
        run.profile.output = replay.replies();
        return run;
    }

    Trials& trials_;
    const std::optional<Load>& load_;
};

/// The build's own help says which options it has, and it checks the command's on the way.
LlamaCommand ask_for_help(const Words& command) {
    constexpr auto patience = std::chrono::seconds{20};
    find_engine(command);
    Words asking = command;
    asking.emplace_back("--help");
    ProcessGroup group{asking, {}};
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!group.has_ended() && !stop_requested() && std::chrono::steady_clock::now() < deadline) {
        sleep_unless_signalled(std::chrono::milliseconds{5});
    }
    if (stop_requested()) throw Error("stopped before the first trial");
    if (const std::string failure = group.failure(); !failure.empty()) {
        throw Error("cannot tune this command: it " + failure);
    }
    return {command, group.output()};
}

std::optional<Load> load_for(const LlamaCommand& command, const TuneArguments& arguments) {
    if (command.kind() != LlamaCommand::Kind::server) {
        if (arguments.like) throw Error("--like is for llama-server. Any other command brings its own work");
        return std::nullopt;
    }
    if (!arguments.like) return default_load();
    LoadReader reader;
    read_with_progress({&*arguments.like, 1}, {}, reader);
    Load load = reader.first_requests(arguments.budget_ns / trials_in_budget);
    if (load.requests.empty()) {
        throw Error(
            fmt::format("{} has no requests to replay. Record a server while its clients use it: pertoken run "
                        "-o load.ptk -- llama-server ...",
                        *arguments.like));
    }
    return load;
}

int tune(const TuneArguments& arguments) {
    if (arguments.command.empty()) throw Error("no program was given. Write: pertoken tune -- PROGRAM ARGUMENTS...");
    Tuning tuning;
    std::optional<Load> load;
    {
        Trials trials{arguments.budget_ns};
        const LlamaCommand command = ask_for_help(arguments.command);
        load = load_for(command, arguments);
        EngineRunner runner{trials, load};
        tuning = search_settings(command, runner, arguments.allow_lossy);
        tuning.seconds = trials.seconds_spent();
    }
    print(stdout, arguments.json ? json_tuning(tuning, load) : text_tuning(tuning, load, Terminal::of(STDOUT_FILENO)));
    return 0;
}

}  // namespace

Verb tune_verb() {
    const auto arguments = std::make_shared<TuneArguments>();
    return {
        .name = "tune",
        .summary = "Find faster settings for a command of llama.cpp, and prove the gain",
        .examples =
            "  pertoken tune -- llama-completion -m model.gguf -f prompt.txt -n 128\n"
            "  pertoken tune --like server.ptk --budget 10m -- llama-server -m model.gguf\n",
        .options =
            {
                budget_option(arguments->budget_ns),
                flag("--allow-lossy", arguments->allow_lossy, "Also try settings that change the output"),
                {"--like", "FILE", "For llama-server: replay the shape of this recording's requests",
                 [arguments](const std::string& path) { arguments->like = path; }},
                flag("--json", arguments->json, "Print JSON"),
            },
        .take_command = [arguments](std::vector<std::string> command) { arguments->command = std::move(command); },
        .run = [arguments] { return tune(*arguments); },
    };
}

}  // namespace ptk
