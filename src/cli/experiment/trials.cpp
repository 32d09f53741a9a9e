#include "cli/experiment/trials.hpp"

#include <fmt/core.h>

#include "cli/experiment/process_group.hpp"
#include "cli/io/stop_signals.hpp"
#include "cli/machine/machine.hpp"
#include "cli/options/quantities.hpp"
#include "cli/run/child.hpp"
#include "cli/run/diagnosis.hpp"
#include "trace/live/watching/run_reader.hpp"

namespace ptk {
namespace {

class WatchedAnalyzer : public Analyzer {
public:
    WatchedAnalyzer(AnalysisOptions options, Sink* watcher) : Analyzer(std::move(options)), watcher_(watcher) {}

    void on_step(const Catalog& catalog, const Step& step) override {
        Analyzer::on_step(catalog, step);
        if (watcher_ != nullptr) watcher_->on_step(catalog, step);
    }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        Analyzer::on_unattributed(catalog, events);
        if (watcher_ != nullptr) watcher_->on_unattributed(catalog, events);
    }

private:
    Sink* watcher_;
};

}  // namespace

Option budget_option(int64_t& budget_ns) {
    return time_option("--budget", budget_ns, "How long the trials may take in all. By default, 2m");
}

Trials::Trials(int64_t budget_ns) : budget_seconds_(static_cast<double>(budget_ns) / 1e9) { catch_stop_signals(); }

RecordedTrial Trials::record(TrialPlan plan) {
    const RunFiles files;
    plan.variables.merge(files.variables());
    if (!plan.step_on.empty()) plan.variables.emplace("PERTOKEN_PRIVATE_STEP_ON", "1");
    WatchedAnalyzer analyzer{std::move(plan.analysis), plan.watcher};
    RunReader reader{
        files.folder(), files.name(), files.outermost(), analyzer, {.step_inference = StepInference{plan.step_on}}};
    ++runs_;
    const double started = seconds_spent();
    ProcessGroup group{plan.command, plan.variables};
    const auto end_now = [&]() -> std::optional<TrialEnd> {
        if (stop_requested()) return TrialEnd::interrupt;
        if (group.has_ended()) return group.status() == 0 && !plan.is_served ? TrialEnd::finished : TrialEnd::failed;
        if (plan.is_served && plan.is_served()) return TrialEnd::finished;
        if (seconds_left() <= 0) return TrialEnd::budget;
        if (seconds_spent() - started > plan.limit_seconds) return TrialEnd::over_limit;
        return std::nullopt;
    };
    std::optional<TrialEnd> end;
    while (!(end = end_now())) {
        progress_.show(
            [&] { return fmt::format("run {}, at most {:.0f} s left: {}", runs_, seconds_left(), plan.purpose); });
        sleep_unless_signalled(std::min<std::chrono::nanoseconds>(reader.poll(), std::chrono::milliseconds{50}));
    }
    RecordedTrial trial{.end = *end, .seconds = seconds_spent() - started, .problem = group.failure()};
    group.kill_all();
    reader.finish();
    Summary summary = reader.summary();
    summary.facts.merge(machine_facts(false));
    analyzer.on_summary(reader.catalog(), summary);
    trial.report = analyzer.finish();
    trial.output = group.output();
    if (trial.end == TrialEnd::failed && trial.problem.empty()) trial.problem = "ended before it had served its load";
    if (trial.end == TrialEnd::finished && reader.catalog().processes.empty()) {
        trial.problem = explain_empty_run({find_program(plan.command[0]), plan.command}, files);
    }
    return trial;
}

}  // namespace ptk
