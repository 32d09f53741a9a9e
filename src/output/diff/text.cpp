#include <fmt/core.h>

#include "output/diff/forms.hpp"
#include "output/diff/wording.hpp"

namespace ptk {
namespace {

std::string headed(const Terminal& terminal, std::string_view label, std::string_view text) {
    return terminal.wrapped(terminal.bold(fmt::format("{:<8} ", label)), printable(text));
}

std::string settings_text(const Diff& diff, const Terminal& terminal) {
    if (diff.settings.empty()) return headed(terminal, "settings", "the same");
    std::string out;
    for (const SettingChange& setting : diff.settings) {
        out +=
            headed(terminal, out.empty() ? "settings" : "",
                   fmt::format("{}: {} → {}", setting.name, values_text(setting.before), values_text(setting.after)));
    }
    return out;
}

std::string changes_text(const PhaseDiff& phase, size_t top, const Terminal& terminal) {
    std::vector<std::vector<std::string>> rows{{""}};
    for (const std::string_view column : change_columns) rows[0].push_back(terminal.dim(column));
    Measure::Kind kind = Measure::Kind::time;
    for (const ChangeRow& row : change_rows(phase, top)) {
        const std::string heading = kind_heading(phase, row.kind);
        if (row.kind != kind && !heading.empty()) rows.push_back({terminal.dim(heading)});
        kind = row.kind;
        auto& cells =
            rows.emplace_back(1, (heading.empty() ? "" : "  ") + shortened(row.name, terminal.width / 2 - 14));
        cells.insert(cells.end(), row.cells.begin(), row.cells.end());
        if (row.significant) cells[3] = terminal.bold(cells[3]);
    }
    return table(rows, "lrrrrl", 2);
}

}  // namespace

std::string text_diff(const Diff& diff, std::optional<size_t> top, const Terminal& terminal) {
    std::string out = headed(terminal, "before", runs_text(diff.sides.before)) +
                      headed(terminal, "after", runs_text(diff.sides.after)) + settings_text(diff, terminal);
    for (const PhaseDiff& phase : diff.phases) {
        out += '\n' + headed(terminal, name_of(phase.phase), phase_outcome(phase));
        if (top || !is_minor(diff, phase)) out += changes_text(phase, top.value_or(usual_moved_ops), terminal);
    }
    if (!diff.warnings.empty() || !diff.gates.empty()) out += '\n';
    for (const std::string& warning : diff.warnings) out += headed(terminal, "warning", warning);
    for (const GateResult& gate : diff.gates) {
        out += headed(terminal,
                      gate.failed      ? "FAILED"
                      : gate.undecided ? "undecided"
                                       : "passed",
                      gate_outcome(diff, gate));
    }
    return out;
}

}  // namespace ptk
