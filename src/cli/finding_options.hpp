// The options of `run` and `report` that bear on findings.
#pragma once

#include <map>
#include <string>

#include "cli/arguments.hpp"
#include "output/report_options.hpp"

namespace ptk {

/// Adds to `facts`, which are to replace a summary's.
Option bandwidth_option(std::map<std::string, std::string>& facts);
Option slow_option(ReportOptions& options);
Option reads_option(ReportOptions& options);

}  // namespace ptk
