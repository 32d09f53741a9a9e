#include "analysis/diff/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/experiment/sequential.hpp"

namespace ptk {
namespace {

std::vector<const RunFigures*> all_runs(const Sides& sides) {
    std::vector<const RunFigures*> runs;
    runs.reserve(sides.before.size() + sides.after.size());
    for (const RunFigures& run : sides.before) runs.push_back(&run);
    for (const RunFigures& run : sides.after) runs.push_back(&run);
    return runs;
}

void warn_of_runs(const Sides& sides, std::vector<std::string>& warnings) {
    if (sides.before.size() + sides.after.size() == 2) {
        warnings.emplace_back(
            "Too few runs: with one a side, the intervals cover only the noise within a run, and identical runs often "
            "differ by more. diff --run makes as many as it takes.");
    } else if (sides.pairs.size() < enough_pairs) {
        warnings.push_back(fmt::format("Too few runs: {} before and {} after. diff --run makes as many as it takes.",
                                       sides.before.size(), sides.after.size()));
    } else if (sides.before.size() != sides.after.size()) {
        warnings.push_back(fmt::format("There are {} runs before and {} after, so only {} pairs.", sides.before.size(),
                                       sides.after.size(), sides.pairs.size()));
    }
    if (sides.pairs.size() == 1) return;
    if (!sides.alternated) {
        warnings.emplace_back(
            "A run has no start time, so the runs are paired in the order given. They may not have alternated.");
    } else if (!*sides.alternated) {
        warnings.emplace_back(
            "The runs did not alternate, so a machine that changed speed meanwhile looks like a change. "
            "Run before, after, before, after, and so on.");
    }
}

void warn_of_repeats(const std::vector<const RunFigures*>& runs, std::vector<std::string>& warnings) {
    for (auto run = runs.begin(); run != runs.end(); ++run) {
        const auto same = std::find_if(runs.begin(), run, [&](const RunFigures* other) {
            return other->name == (*run)->name || (other->start_ns != no_time && other->start_ns == (*run)->start_ns);
        });
        if (same == run) continue;
        warnings.push_back(
            (*same)->name == (*run)->name
                ? fmt::format("{} is given twice.", (*run)->name)
                : fmt::format("{} and {} start at the same instant, and may be one run.", (*same)->name, (*run)->name));
        return;
    }
}

/// Longer runs have longer contexts, and larger steps share their cost among more tokens.
void warn_of_work(const Sides& sides, Phase phase, std::vector<std::string>& warnings) {
    const auto mean = [phase](const std::vector<RunFigures>& runs, uint64_t PhaseFigures::*field) {
        double sum = 0;
        for (const RunFigures& run : runs) sum += static_cast<double>(run.phases[index_of(phase)].*field);
        return sum / static_cast<double>(runs.size());
    };
    const auto apart = [](double a, double b) { return std::abs(a - b) > 0.1 * std::min(a, b); };
    const double steps_before = mean(sides.before, &PhaseFigures::steps);
    const double steps_after = mean(sides.after, &PhaseFigures::steps);
    const double tokens_before = mean(sides.before, &PhaseFigures::tokens);
    const double tokens_after = mean(sides.after, &PhaseFigures::tokens);
    if (tokens_before == 0 || !(apart(steps_before, steps_after) || apart(tokens_before, tokens_after))) return;
    warnings.push_back(
        fmt::format("The {} work differs: a run has {:.0f} tokens in {:.0f} steps before, and {:.0f} in {:.0f} after.",
                    name_of(phase), tokens_before, steps_before, tokens_after, steps_after));
}

}  // namespace

std::string phase_gap(const Diff& diff, Phase phase) {
    const std::vector<const RunFigures*> runs = all_runs(diff.sides);
    for (const auto& [field, noun] : {std::pair{&PhaseFigures::steps, "steps"}, {&PhaseFigures::tokens, "tokens"}}) {
        const auto has = [phase, counted = field](const RunFigures* run) {
            return run->phases[index_of(phase)].*counted != 0;
        };
        const auto with = std::find_if(runs.begin(), runs.end(), has);
        const auto without = std::find_if_not(runs.begin(), runs.end(), has);
        if (with == runs.end() || without == runs.end()) continue;
        return fmt::format("The {} phase is not compared: it has {} in {}, and none in {}.", name_of(phase), noun,
                           (*with)->name, (*without)->name);
    }
    return "";
}

std::string phase_gaps(const Diff& diff) {
    std::string text;
    for (const Phase phase : phases_by_weight) {
        const std::string gap = phase_gap(diff, phase);
        if (!gap.empty()) text += (text.empty() ? "" : " ") + gap;
    }
    return text;
}

std::vector<std::string> warnings_about(const Diff& diff) {
    std::vector<std::string> warnings;
    const std::vector<const RunFigures*> runs = all_runs(diff.sides);
    if (!diff.sides.is_sequential) {
        warn_of_runs(diff.sides, warnings);
    } else if (diff.sides.pairs.size() < fewest_pairs) {
        warnings.push_back(fmt::format("Too few runs: an interval takes {} pairs. Raise --budget.", fewest_pairs));
    }
    if (const size_t disturbed = diff.sides.disturbed_pairs; disturbed != 0) {
        warnings.push_back(fmt::format("Other work disturbed {} of {} pairs, which are left out.", disturbed,
                                       disturbed + diff.sides.pairs.size()));
    }
    warn_of_repeats(runs, warnings);
    for (const SettingChange& setting : diff.settings) {
        if (setting.before.size() == 1 && setting.after.size() == 1) continue;
        warnings.push_back(fmt::format("The runs of one side differ among themselves in {}.", setting.name));
    }
    if (std::string gaps = phase_gaps(diff); !gaps.empty()) warnings.push_back(std::move(gaps));
    for (const PhaseDiff& phase : diff.phases) warn_of_work(diff.sides, phase.phase, warnings);
    for (const RunFigures* run : runs) {
        if (run->rank) {
            warnings.push_back(fmt::format(
                "Of several ranks, this compares rank {}, whose comm holds its waits for the others. For another rank, "
                "give its files alone.",
                *run->rank));
        }
        std::string lost;
        for (const auto& [name, count] : run->losses)
            lost += fmt::format("{}{} {}", lost.empty() ? "" : ", ", name, count);
        if (!lost.empty()) warnings.push_back(fmt::format("{} has losses: {}.", run->name, lost));
    }
    std::set<std::string> told;
    std::erase_if(warnings, [&told](const std::string& warning) { return !told.insert(warning).second; });
    return warnings;
}

}  // namespace ptk
