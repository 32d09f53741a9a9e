// Single steps in the text report.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

/// A row for each step.
std::string step_list_text(const Report& report, const Terminal& terminal);

/// The ledger and every event of Report::detail.
std::string step_detail_text(const Report& report, const Terminal& terminal);

}  // namespace ptk
