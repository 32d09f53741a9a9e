// The report, as text for a terminal. Its wording is not an interface.
#pragma once

#include <string>
#include <vector>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

/// The sentences that a report ends with, not yet printable.
std::vector<std::string> notes_of(const Report& report);

std::string text_report(const Report& report, const ReportOptions& options, const Terminal& terminal);

}  // namespace ptk
