// Options that several verbs have.
#pragma once

#include "analysis/analyzer.hpp"
#include "cli/arguments.hpp"
#include "output/report_options.hpp"

namespace ptk {

/// --range FIRST:LAST
Option range_option(StepRange& range);

/// Throws Error if a range was chosen and an input of `total_steps` has none in it.
void check_range(const StepRange& range, uint64_t total_steps, const std::string& path);

/// --by op|weight|layer|tensor
Option grouping_option(ReportOptions& options);

/// --top N
Option top_option(ReportOptions& options);

}  // namespace ptk
