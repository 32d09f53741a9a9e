// The report, as text for a terminal. Its wording is not an interface.
#pragma once

#include <string>

#include "analysis/report.hpp"
#include "output/report_options.hpp"
#include "output/terminal.hpp"

namespace ptk {

std::string text_report(const Report& report, const ReportOptions& options, const Terminal& terminal);

}  // namespace ptk
