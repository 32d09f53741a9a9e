// One phase of the text report.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

/// A line of a phase, wrapped, with its label in the margin.
std::string labelled(const Terminal& terminal, std::string_view label, std::string_view text);

/// One line: its steps, tokens and rate.
std::string phase_heading(Phase phase, const PhaseReport& report, const Terminal& terminal);

std::string phase_text(const Catalog& catalog, Phase phase, const PhaseReport& report, const ReportOptions& options,
                       const Terminal& terminal);

/// The ledger as bars, per step, with the time between steps, what was hidden and what was not measured.
std::string ledger_text(const Catalog& catalog, const PhaseReport& report, bool in_full, const Terminal& terminal);

/// The counts that are not zero, per token or else per step.
std::string counts_text(const Catalog& catalog, const PhaseReport& report, uint64_t tokens, const Terminal& terminal);

}  // namespace ptk
