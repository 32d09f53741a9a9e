// The parts of a phase's text that judge it: its limit, its slow steps and its findings.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

std::string limit_text(const PhaseReport& report, const Terminal& terminal);

/// The trend, and the slowest step or, if asked, all that were explained.
std::string slow_text(const PhaseReport& report, const ReportOptions& options, const Terminal& terminal);

std::string finding_text(const Finding& finding, const PhaseReport& report, size_t rank, bool in_full,
                         const Terminal& terminal);
std::string findings_text(const PhaseReport& report, const ReportOptions& options, const Terminal& terminal);

}  // namespace ptk
