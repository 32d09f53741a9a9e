// The report as JSON. Its keys are an interface: they may be added to, and never changed.
#pragma once

#include <functional>
#include <string_view>

#include "analysis/report/report.hpp"
#include "output/report_options.hpp"

namespace ptk {

/// Writes in pieces, so that a long list of steps is never held whole.
void write_json_report(const Report& report, const ReportOptions& options,
                       const std::function<void(std::string_view)>& write);

}  // namespace ptk
