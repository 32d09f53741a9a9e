#include <fmt/core.h>

#include <algorithm>

#include "output/diff/forms.hpp"
#include "output/diff/wording.hpp"

namespace ptk {
namespace {

constexpr size_t widest_name = 80;

/// A sentence that may hold users' text. An empty comment keeps a forge from making a mention or a link of it.
std::string prose(std::string_view text) {
    std::string out;
    for (const char c : printable(text)) {
        if (std::string_view{"\\`*_[]<>|~&!#$"}.find(c) != std::string_view::npos) out += '\\';
        if ((c == '.' && out.ends_with("www")) || (c == '/' && out.ends_with(':'))) out += "<!---->";
        out += c;
        if (c == '@' || c == '#') out += "<!---->";
    }
    return out;
}

/// Users' text in a table's cell, as a code span, in which nothing is markup or a mention.
std::string code(std::string_view text) {
    std::string inner;
    size_t run = 0;
    size_t longest = 0;
    for (const char c : shortened(text, widest_name)) {
        run = c == '`' ? run + 1 : 0;
        longest = std::max(longest, run);
        // Parsers disagree on whether a backslash before an escaped bar undoes the escape.
        if (c == '|') inner += inner.ends_with('\\') ? " \\" : "\\";
        inner += c;
    }
    if (inner.empty()) return "";
    return fmt::format("{0}{1}{2}{1}{0}", std::string(longest + 1, '`'), longest != 0 ? " " : "", inner);
}

std::string sides_table(const Diff& diff) {
    std::string out = fmt::format("| | before | after |\n|---|---|---|\n| runs | {} | {} |\n",
                                  code(runs_text(diff.sides.before)), code(runs_text(diff.sides.after)));
    for (const SettingChange& setting : diff.settings) {
        out += fmt::format("| {} | {} | {} |\n", code(setting.name), code(values_text(setting.before)),
                           code(values_text(setting.after)));
    }
    return out;
}

std::string changes_table(const PhaseDiff& phase, size_t top) {
    std::string out = "| |";
    for (const std::string_view column : change_columns) out += fmt::format(" {} |", column);
    out += "\n|---|--:|--:|--:|--:|---|\n";
    Measure::Kind kind = Measure::Kind::time;
    for (const ChangeRow& row : change_rows(phase, top)) {
        const std::string heading = kind_heading(phase, row.kind);
        if (row.kind != kind && !heading.empty()) out += fmt::format("| *{}* | | | | | |\n", heading);
        kind = row.kind;
        out += fmt::format("| {0} | {1} | {2} | {6}{3}{6} | {4} | {5} |\n", heading.empty() ? row.name : code(row.name),
                           row.cells[0], row.cells[1], row.cells[2], row.cells[3], row.cells[4],
                           row.significant ? "**" : "");
    }
    return out;
}

}  // namespace

std::string markdown_diff(const Diff& diff, std::optional<size_t> top) {
    const PhaseDiff& main = diff.phases.front();
    std::string out = fmt::format("### {}: {}\n\n{}", name_of(main.phase), phase_outcome(main), sides_table(diff));
    for (const GateResult& gate : diff.gates) {
        out += fmt::format("\n**{}:** {}.\n", gate_label(gate), prose(gate_outcome(diff, gate)));
    }
    for (const std::string& warning : diff.warnings) out += fmt::format("\n> **Warning:** {}\n", prose(warning));
    for (const PhaseDiff& phase : diff.phases) {
        if (!top && is_minor(diff, phase)) continue;
        const std::string changes = changes_table(phase, top.value_or(usual_moved_ops));
        out += &phase == &main ? '\n' + changes
                               : fmt::format("\n<details><summary>{}: {}</summary>\n\n{}\n</details>\n",
                                             name_of(phase.phase), phase_outcome(phase), changes);
    }
    return out;
}

}  // namespace ptk
