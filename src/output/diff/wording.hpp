// A comparison in words and cells, which the text, Markdown and HTML forms each lay out. Nothing here is escaped.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/diff.hpp"

namespace ptk {

struct ChangeRow {
    Measure::Kind kind{};
    std::string name;
    /// Before, after, the change, its interval, and "slower" or the like if it is more than noise.
    std::array<std::string, 5> cells;
    bool significant = false;
    const Change* change = nullptr;
};

inline constexpr std::array<std::string_view, 5> change_columns{"before", "after", "change", "95% interval", ""};

/// The rows of a phase, with the `top` ops that moved most. Lines and counts that are zero on both sides are left out.
std::vector<ChangeRow> change_rows(const PhaseDiff& phase, size_t top);

/// "ledger, per step". Empty for the kinds that open the table.
std::string kind_heading(const PhaseDiff& phase, Measure::Kind kind);

/// "12.0% slower per token (95% interval +9.1% to +14.9%): 65.0 to 58.0 tokens/s".
std::string phase_outcome(const PhaseDiff& phase);

/// "decode time per token +12.0%, limit 5%: over it in 5 of 5 pairs, and 4 fail it".
std::string gate_outcome(const Diff& diff, const GateResult& gate);

/// "Failed", "Undecided" or "Passed".
std::string gate_label(const GateResult& gate);

/// "a.ptk", or "5 runs, a1.ptk to a5.ptk".
std::string runs_text(const std::vector<RunFigures>& runs);

/// One side's values of a setting.
std::string values_text(const std::vector<std::string>& values);

/// Warm-up and the like are worth a table only if there is nothing else.
bool is_minor(const Diff& diff, const PhaseDiff& phase);

}  // namespace ptk
