// Options that several verbs have.
#pragma once

#include "analysis/report/analyzer.hpp"
#include "cli/options/arguments.hpp"
#include "output/report_options.hpp"
#include "trace/input/input.hpp"

namespace ptk {

/// One of a few words. `choose` is given its index.
Option choice_option(const std::string& name, const std::vector<std::string>& words, std::string help,
                     const std::function<void(size_t)>& choose);

/// --range FIRST:LAST
Option range_option(StepRange& range);

/// Throws Error if a range was chosen and an input of `total_steps` has none in it.
void check_range(const StepRange& range, uint64_t total_steps, const std::string& path);

/// --by op|weight|layer|tensor
Option grouping_option(ReportOptions& options);

/// --top N
Option top_option(ReportOptions& options);

/// --bandwidth [DEVICE=]GB/s. It adds to `facts`, which are to replace a summary's.
Option bandwidth_option(std::map<std::string, std::string>& facts);

Option requests_option(ReportOptions& options);
Option full_option(ReportOptions& options);
Option slow_option(ReportOptions& options);
Option reads_option(ReportOptions& options);

/// --step-on NAME, for an input
Option step_on_option(InputOptions& options);

/// --html OUT
Option html_option(std::optional<std::string>& path);

}  // namespace ptk
