#include "analysis/diff/diff.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "analysis/diff/warnings.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

using Kind = Measure::Kind;
using Runs = std::vector<RunFigures>;

std::vector<std::string> values_of(const Runs& runs, const std::string& setting) {
    std::set<std::string> values;
    for (const RunFigures& run : runs) values.insert(run.settings.contains(setting) ? run.settings.at(setting) : "");
    return {values.begin(), values.end()};
}

std::vector<SettingChange> changed_settings(const Sides& sides) {
    std::set<std::string> names;
    for (const Runs* runs : {&sides.before, &sides.after}) {
        for (const RunFigures& run : *runs) {
            for (const auto& setting : run.settings) names.insert(setting.first);
        }
    }
    std::vector<SettingChange> changes;
    for (const std::string& name : names) {
        SettingChange change{name, values_of(sides.before, name), values_of(sides.after, name)};
        if (change.before == change.after && change.before.size() == 1) continue;
        changes.insert(name == "model" ? changes.begin() : changes.end(), std::move(change));
    }
    return changes;
}

bool all_agree(const std::vector<Figure>& runs) {
    return std::all_of(runs.begin(), runs.end(), [&](const Figure& run) { return run.value == runs[0].value; });
}

Change change_in(const Sides& sides, Phase phase, const Measure& measure) {
    Change change{measure};
    const auto before = figures_for(sides.before, phase, measure);
    const auto after = figures_for(sides.after, phase, measure);
    if (before) change.before = mean_of(*before);
    if (after) change.after = mean_of(*after);
    if (!before || !after) return change;
    change.exact = !measure.is_duration() && all_agree(*before) && all_agree(*after);
    if (sides.is_sequential) {
        if (!change.exact) change.interval = sequential_difference(*before, *after);
        return change;
    }
    const bool paired = sides.pairs.size() > 1 ? sides.alternated.value_or(true)
                                               : sides.before[0].phases[index_of(phase)].steps ==
                                                     sides.after[0].phases[index_of(phase)].steps;
    if (!change.exact) change.interval = difference_of(*before, *after, paired);
    return change;
}

double place_in_kind(const Change& change) {
    if (change.measure.kind == Kind::op) return -std::abs(change.difference());
    if (change.measure.kind != Kind::line) return 0;
    const std::optional<Line> line = line_named(change.measure.name);
    return static_cast<double>(line ? place_of(*line) : line_count);
}

std::optional<PhaseDiff> compare_phase(const Sides& sides, Phase phase) {
    std::set<Measure> measures;
    std::set<bool> has_tokens;
    for (const Runs* runs : {&sides.before, &sides.after}) {
        for (const RunFigures& run : *runs) {
            const PhaseFigures& figures = run.phases[index_of(phase)];
            if (figures.steps == 0) return std::nullopt;
            has_tokens.insert(figures.tokens != 0);
            for (const auto& figure : figures.figures) measures.insert(figure.first);
        }
    }
    // A time per token cannot be set against a time per step.
    if (has_tokens.size() > 1) return std::nullopt;
    PhaseDiff diff{phase, *has_tokens.begin()};
    for (const Measure& measure : measures) {
        Change change = change_in(sides, phase, measure);
        if (measure.kind != Kind::op || (change.before && change.after)) diff.changes.push_back(std::move(change));
    }
    std::stable_sort(diff.changes.begin(), diff.changes.end(), [](const Change& a, const Change& b) {
        return std::pair{a.measure.kind, place_in_kind(a)} < std::pair{b.measure.kind, place_in_kind(b)};
    });
    return diff;
}

}  // namespace

std::optional<double> Change::share() const {
    if (!before || !after || *before == 0) return std::nullopt;
    return difference() / *before;
}

bool Change::significant() const {
    return exact ? difference() != 0 : interval && (interval->low > 0 || interval->high < 0);
}

bool Diff::failed() const {
    return std::any_of(gates.begin(), gates.end(), [](const GateResult& gate) { return gate.failed; });
}

bool Diff::undecided() const { return !failed() && std::ranges::any_of(gates, &GateResult::undecided); }

Diff compare(Sides sides) {
    Diff diff{std::move(sides)};
    diff.settings = changed_settings(diff.sides);
    for (const Phase phase : phases_by_weight) {
        if (auto compared = compare_phase(diff.sides, phase)) diff.phases.push_back(std::move(*compared));
    }
    diff.warnings = warnings_about(diff);
    if (diff.phases.empty()) throw Error("the runs have no phase in common. " + phase_gaps(diff));
    return diff;
}

}  // namespace ptk
