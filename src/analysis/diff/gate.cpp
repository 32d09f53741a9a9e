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

GateResult check_gate(const Diff& diff, const Gate& gate) {
    const PhaseDiff& phase = gated_phase(diff, gate);
    GateResult result{phase.phase, gated_change(phase, gate), gate.limit};
    const Change& change = result.change;
    if (!change.exact && diff.sides.pairs.size() > 1) {
        const std::vector<Figure> before = *figures_for(diff.sides.before, phase.phase, gate.measure);
        const std::vector<Figure> after = *figures_for(diff.sides.after, phase.phase, gate.measure);
        for (const auto& [a, b] : diff.sides.pairs) {
            result.pairs_over += over(before[a].value, after[b].value - before[a].value, gate.limit);
        }
        result.rule = GateResult::Rule::pairs;
        result.needed = pairs_needed(diff.sides.pairs.size());
        result.failed = result.pairs_over >= result.needed;
    } else {
        result.rule = change.interval ? GateResult::Rule::interval : GateResult::Rule::value;
        result.failed = over(*change.before, change.interval ? change.interval->low : change.difference(), gate.limit);
    }
    return result;
}

}  // namespace ptk
