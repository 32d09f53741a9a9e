#include "analysis/diff/gate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "analysis/diff/warnings.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// The margin keeps a change of exactly the limit from failing by rounding.
bool over(double before, double difference, double limit) { return difference > before * (limit + 1e-12); }

const PhaseDiff& gated_phase(const Diff& diff, const Gate& gate) {
    for (const Phase phase : phases_by_weight) {
        if (gate.phase && phase != *gate.phase) continue;
        for (const PhaseDiff& compared : diff.phases) {
            if (compared.phase == phase) return compared;
        }
        if (const std::string gap = phase_gap(diff, phase); !gap.empty()) {
            throw Error("--max-regression cannot be checked. " + gap);
        }
    }
    throw Error(fmt::format("--max-regression cannot be checked: no run has {} steps", name_of(*gate.phase)));
}

const Change& gated_change(const PhaseDiff& phase, const Gate& gate) {
    std::string known;
    for (const Change& change : phase.changes) {
        const bool measured = change.before && change.after;
        if (change.measure == gate.measure) {
            if (measured) return change;
            throw Error(fmt::format("--max-regression cannot be checked: a run {} did not measure {}",
                                    change.before ? "after" : "before", gate.measure.name));
        }
        if (measured && change.measure.kind == Measure::Kind::count) known += ", " + change.measure.name;
    }
    throw Error(fmt::format("--max-regression cannot be checked: no run measured '{}'. Choose from: time{}",
                            gate.measure.name, known));
}

/// What the phase takes in a run before the change.
double run_ns_of(const Diff& diff, const PhaseDiff& phase) {
    const PhaseFigures& figures = diff.sides.before[0].phases[index_of(phase.phase)];
    return phase.changes.front().before.value_or(0) *
           static_cast<double>(phase.per_token ? figures.tokens : figures.steps);
}

size_t pairs_over(const Diff& diff, Phase phase, const Measure& measure, double limit) {
    const auto before = figures_for(diff.sides.before, phase, measure);
    const auto after = figures_for(diff.sides.after, phase, measure);
    size_t count = 0;
    for (const auto& [a, b] : diff.sides.pairs) {
        count += before && after && over((*before)[a].value, (*after)[b].value - (*before)[a].value, limit);
    }
    return count;
}

/// A short prompt is one step, and far noisier than the decode after it. Such a phase passes once it can neither have
/// doubled, nor have added the limit to the whole run.
double passing_limit(const Diff& diff, const PhaseDiff& phase, double limit) {
    constexpr double largest_short_share = 0.25;
    double all_ns = 0;
    for (const PhaseDiff& each : diff.phases) all_ns += each.phase != Phase::other ? run_ns_of(diff, each) : 0;
    const double share = run_ns_of(diff, phase) / all_ns;
    return share < largest_short_share ? std::max(limit, std::min(limit / share, 1.0)) : limit;
}

/// How far a phase can wander between two runs. One preemption can double a short one.
double wander_of(const Diff& diff, const PhaseDiff& phase) { return run_ns_of(diff, phase) < 100e6 ? 1 : 0.25; }

GateResult check_phase(const Diff& diff, const PhaseDiff& phase, const Gate& gate, bool is_further) {
    GateResult result{phase.phase, gated_change(phase, gate), gate.limit};
    result.is_further_phase = is_further;
    const Change& change = result.change;
    const double before = change.before.value_or(0);
    const size_t pairs = diff.sides.pairs.size();
    const Estimate bounds = change.interval.value_or(Estimate{0, change.difference(), change.difference()});
    result.rule = change.interval ? GateResult::Rule::interval : GateResult::Rule::value;
    result.failed = over(before, bounds.low, gate.limit);
    if (change.exact) return result;
    if (diff.sides.is_sequential) {
        result.failed = result.failed && change.interval;
    } else if (is_further) {
        // Each further phase is another chance of a false alarm, so it takes stronger evidence.
        result.failed = (result.failed && change.interval) ||
                        pairs_over(diff, phase.phase, gate.measure, gate.limit + wander_of(diff, phase)) == pairs;
    } else if (pairs > 1) {
        result.rule = GateResult::Rule::pairs;
        result.pairs_over = pairs_over(diff, phase.phase, gate.measure, gate.limit);
        result.needed = pairs_needed(pairs);
        result.failed = result.pairs_over >= result.needed;
    }
    const double passing = is_further ? passing_limit(diff, phase, gate.limit) : gate.limit;
    const bool lacks_pairs = diff.sides.is_sequential && !change.interval;
    // Nor does a short phase pass while it is surely slower, and likely over the limit.
    result.undecided = !result.failed && (lacks_pairs || over(before, bounds.high, passing) ||
                                          (bounds.low > 0 && over(before, change.difference(), gate.limit)));
    return result;
}

}  // namespace

Gate parse_gate(std::string_view text) {
    Gate gate;
    const size_t equals = text.rfind('=');
    const std::string_view limit = equals == std::string_view::npos ? text : text.substr(equals + 1);
    const auto [end, error] = std::from_chars(limit.data(), limit.data() + limit.size(), gate.limit);
    const std::string_view unit = limit.substr(static_cast<size_t>(end - limit.data()));
    // A bare 0.05 could mean either 5% or 0.05%.
    if (error != std::errc{} || !std::isfinite(gate.limit) || gate.limit < 0 || equals == 0 ||
        !(unit == "%" || (unit.empty() && gate.limit == 0))) {
        throw Error(fmt::format("--max-regression takes [METRIC=]N%, such as 5% or dispatches=0%, not '{}'", text));
    }
    gate.limit /= 100;
    if (equals == std::string_view::npos) return gate;
    std::string_view metric = text.substr(0, equals);
    for (const Phase phase : phases_by_weight) {
        if (gate.phase || !metric.starts_with(fmt::format("{}.", name_of(phase)))) continue;
        gate.phase = phase;
        metric.remove_prefix(name_of(phase).size() + 1);
    }
    if (metric != gate.measure.name) gate.measure = {Measure::Kind::count, std::string{metric}};
    return gate;
}

size_t pairs_needed(size_t pairs) {
    // A sign test. A change of exactly the limit puts each pair over it half the time, and so four of five 6 in 32.
    constexpr double most_chance = 6.001 / 32;
    const auto n = static_cast<double>(pairs);
    double log_chance = -n * std::log(2.0);
    double tail = std::exp(log_chance);
    for (size_t needed = pairs;; --needed) {
        log_chance += std::log(static_cast<double>(needed) / static_cast<double>(pairs - needed + 1));
        tail += std::exp(log_chance);
        if (tail > most_chance) return needed;
    }
}

std::vector<GateResult> check_gates(const Diff& diff, const std::vector<Gate>& gates) {
    std::vector<GateResult> results;
    results.reserve(gates.size());
    for (const Gate& gate : gates) results.push_back(check_phase(diff, gated_phase(diff, gate), gate, false));
    for (size_t i = 0; i < gates.size(); ++i) {
        for (const PhaseDiff& phase : diff.phases) {
            if (gates[i].phase || phase.phase == results[i].phase || phase.phase == Phase::other) continue;
            results.push_back(check_phase(diff, phase, gates[i], true));
        }
    }
    return results;
}

}  // namespace ptk
