#include "output/diff/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "output/words/units.hpp"

namespace ptk {
namespace {

using Kind = Measure::Kind;

std::string_view unit_of(const PhaseDiff& phase) { return phase.per_token ? "token" : "step"; }

std::string value_text(const Measure& measure, std::optional<double> value) {
    if (!value) return "not measured";
    return measure.is_duration() ? duration_text(*value) : amount_text(*value);
}

std::string signed_text(const Measure& measure, double value) {
    return (value > 0 ? "+" : "") + value_text(measure, value);
}

/// As a share of the value before, or in its own unit where that was zero.
std::string relative_text(const Change& change, double difference) {
    if (*change.before == 0) return signed_text(change.measure, difference);
    const double percent = 100 * difference / *change.before;
    if (percent == 0) return "0%";
    if (std::abs(percent) >= 1000) return fmt::format("{:+.0f}%", percent);
    return std::abs(percent) < 0.05 ? fmt::format("{:+.1g}%", percent) : fmt::format("{:+.1f}%", percent);
}

std::string interval_text(const Change& change) {
    if (!change.interval) return change.exact ? "exact" : "";
    // Nothing can shrink by more than all of it.
    const double low = std::max(change.interval->low, -*change.before);
    return relative_text(change, low) + " to " + relative_text(change, change.interval->high);
}

std::string direction(const Change& change) {
    if (change.measure.is_duration()) return change.difference() > 0 ? "slower" : "faster";
    return change.difference() > 0 ? "more" : "fewer";
}

ChangeRow row_of(const PhaseDiff& phase, const Change& change, bool name_device) {
    const Measure& measure = change.measure;
    ChangeRow row{measure.kind, measure.name, {value_text(measure, change.before), value_text(measure, change.after)}};
    row.change = &change;
    if (measure.kind == Kind::time) row.name = fmt::format("time per {}", unit_of(phase));
    if (measure.kind == Kind::step) row.name = "step " + measure.name;
    if (measure.kind == Kind::op && name_device) row.name += " on " + measure.device;
    if (!change.before || !change.after) return row;
    row.significant = change.significant();
    row.cells[2] = relative_text(change, change.difference());
    row.cells[3] = interval_text(change);
    if (row.significant) row.cells[4] = direction(change);
    return row;
}

}  // namespace

std::vector<ChangeRow> change_rows(const PhaseDiff& phase, size_t top) {
    const Change& time = phase.changes.front();
    const bool several_devices = std::any_of(phase.changes.begin(), phase.changes.end(), [&](const Change& change) {
        return change.measure.kind == Kind::op && change.measure.device != phase.changes.back().measure.device;
    });
    std::vector<ChangeRow> rows;
    size_t ops = 0;
    for (const Change& change : phase.changes) {
        const Kind kind = change.measure.kind;
        const bool repeats_time = kind == Kind::step && change.before == time.before && change.after == time.after;
        const bool unused = kind != Kind::time && change.before.value_or(0) == 0 && change.after.value_or(0) == 0;
        if (repeats_time || unused || (kind == Kind::op && (change.difference() == 0 || ++ops > top))) continue;
        rows.push_back(row_of(phase, change, several_devices));
    }
    return rows;
}

std::string kind_heading(const PhaseDiff& phase, Kind kind) {
    if (kind == Kind::line) return "ledger, per step";
    if (kind == Kind::count) return fmt::format("counts, per {}", unit_of(phase));
    return kind == Kind::op ? "ops that moved most, per step" : "";
}

std::string phase_outcome(const PhaseDiff& phase) {
    const Change& time = phase.changes.front();
    const std::string change = relative_text(time, time.difference());
    std::string text =
        !time.interval ? fmt::format("{} time per {}, with too little data for an interval", change, unit_of(phase))
        : time.significant() ? fmt::format("{} {} per {}", change.substr(1), direction(time), unit_of(phase))
                             : fmt::format("no change beyond noise: {} time per {}", change, unit_of(phase));
    if (time.interval) text += fmt::format(" ({})", interval_text(time));
    if (phase.per_token && *time.before > 0 && *time.after > 0) {
        text += fmt::format(", {} → {} tokens/s", three_digits(1e9 / *time.before), three_digits(1e9 / *time.after));
    }
    return text;
}

std::string gate_outcome(const Diff& diff, const GateResult& gate) {
    const PhaseDiff& phase = *std::find_if(diff.phases.begin(), diff.phases.end(),
                                           [&](const PhaseDiff& each) { return each.phase == gate.phase; });
    const Change& change = gate.change;
    std::string text = fmt::format("{} {} per {} {}, limit {:g}%", name_of(gate.phase), change.measure.name,
                                   unit_of(phase), relative_text(change, change.difference()), 100 * gate.limit);
    const std::string unsure = change.interval && change.interval->high > *change.before * gate.limit && !gate.failed
                                   ? "; these runs cannot rule out " + relative_text(change, change.interval->high)
                                   : "";
    if (gate.rule == GateResult::Rule::pairs) {
        return fmt::format("{}: over it in {} of {} pairs, where it takes {} to fail{}", text, gate.pairs_over,
                           diff.sides.pairs.size(), gate.needed, unsure);
    }
    if (change.exact) return text;
    if (gate.failed && change.interval && change.interval->low > *change.before * gate.limit) {
        return fmt::format("{}: the interval, {}, is wholly over it", text, interval_text(change));
    }
    if (gate.failed && gate.is_further_phase) return text + ": that is far more than runs differ by";
    if (gate.undecided && change.interval) {
        return fmt::format("{}: the interval, {}, lies on both sides of it", text, interval_text(change));
    }
    if (gate.undecided) return text + ": there are too few runs to tell";
    if (!change.interval) return text + ": judged on the value alone, as there are too few steps for an interval";
    return fmt::format("{}: the interval is {}{}", text, interval_text(change),
                       unsure.empty() ? "" : ", and this phase is too short for that to matter");
}

std::string gate_label(const GateResult& gate) {
    return gate.failed ? "Failed" : gate.undecided ? "Undecided" : "Passed";
}

std::string runs_text(const std::vector<RunFigures>& runs) {
    if (runs.size() == 1) return runs[0].name;
    return fmt::format("{} runs, {} to {}", runs.size(), runs.front().name, runs.back().name);
}

std::string values_text(const std::vector<std::string>& values) {
    std::string text;
    for (const std::string& value : values) text += (text.empty() ? "" : " or ") + (value.empty() ? "(none)" : value);
    return text;
}

bool is_minor(const Diff& diff, const PhaseDiff& phase) {
    return phase.phase == Phase::other && diff.phases.size() > 1;
}

}  // namespace ptk
