// The report on a process that only the system has seen.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

std::string outside_text(const PhaseReport& report, const Terminal& terminal);

}  // namespace ptk
