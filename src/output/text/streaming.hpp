// The part of a phase's text on weight streaming: a line or two each for reads, storage and experts, or tables if
// asked.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

std::string streaming_text(Phase phase, const PhaseReport& report, const ReportOptions& options,
                           const Terminal& terminal);

}  // namespace ptk
