#include "cli/experiment/diff_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/experiment/sequential.hpp"
#include "cli/experiment/trials.hpp"
#include "cli/options/shared_options.hpp"
#include "output/html/page.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// With no gate, a change whose interval lies within this is taken for none.
constexpr double negligible_share = 0.02;
/// This bounds the memory, and the time that each look takes.
constexpr size_t most_pairs = 400;

struct DiffTrial {
    RunFigures figures;
    double foreign_cpus = 0;
};

std::optional<DiffTrial> record_side(Trials& trials, const DiffPlan& plan, Side side, size_t number, PageRuns& pages) {
    const std::string_view which = side == Side::before ? "--run" : "--vs";
    StepBatches batches;
    KeptSteps kept;
    const auto observe = [&](const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
        batches.add(step, record, ledger);
        if (plan.makes_page) kept.add(catalog, step, record);
    };
    const RecordedTrial trial = trials.record({.command = {"/bin/sh", "-c", plan.commands[index_of(side)]},
                                               .purpose = fmt::format("{}, pair {}", which, number),
                                               .step_on = plan.step_on,
                                               .analysis = {.range = plan.range, .observe = observe}});
    const std::string command = fmt::format("the command of {}", which);
    if (trial.end == TrialEnd::failed) throw Error(command + ' ' + trial.problem);
    if (trial.end != TrialEnd::finished) return std::nullopt;
    if (trial.report.total_steps == 0) throw Error(fmt::format("{} recorded no steps. {}", command, trial.problem));
    check_range(plan.range, trial.report.total_steps, command);
    const std::string name = fmt::format("{} #{}", which, number);
    if (plan.makes_page) pages[name] = diff_page_run({name, ""}, trial.report, kept);
    return DiffTrial{figures_of(name, trial.report, batches, plan.grouping), foreign_cpus_of(trial.report)};
}

Diff diff_of(const Pairs<DiffTrial>& pairs, const std::vector<Gate>& gates) {
    Sides sides{.alternated = true, .is_sequential = true, .disturbed_pairs = pairs.disturbed()};
    for (const auto* pair : pairs.clean()) {
        sides.pairs.emplace_back(sides.before.size(), sides.after.size());
        sides.before.push_back((*pair)[0].figures);
        sides.after.push_back((*pair)[1].figures);
    }
    Diff diff = compare(std::move(sides));
    diff.gates = check_gates(diff, gates);
    return diff;
}

bool is_answered(const Diff& diff) {
    if (diff.sides.pairs.size() < fewest_pairs) return false;
    if (diff.sides.pairs.size() >= most_pairs) return true;
    if (!diff.gates.empty()) return !diff.undecided();
    const auto is_negligible = [](const Change& time) {
        return time.interval &&
               std::max(-time.interval->low, time.interval->high) < negligible_share * time.before.value_or(0);
    };
    const auto has_changed = [&](const PhaseDiff& phase) {
        return (phase.phase != Phase::other || diff.phases.size() == 1) && phase.changes.front().significant();
    };
    return std::ranges::any_of(diff.phases, has_changed) || is_negligible(diff.phases.front().changes.front());
}

}  // namespace

std::optional<Diff> diff_by_running(const DiffPlan& plan, PageRuns& page_runs) {
    Trials trials{plan.budget_ns};
    size_t runs = 0;
    const Pairs<DiffTrial> pairs =
        run_pairs<DiffTrial>([&](Side side) { return record_side(trials, plan, side, runs++ / 2 + 1, page_runs); },
                             [&](const Pairs<DiffTrial>& so_far) { return is_answered(diff_of(so_far, plan.gates)); });
    if (pairs.clean().empty()) return std::nullopt;
    return diff_of(pairs, plan.gates);
}

}  // namespace ptk
