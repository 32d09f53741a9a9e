// An engine's own metrics, decisions and read trackers, as text.
#pragma once

#include <string>

#include "output/report_options.hpp"
#include "output/text/terminal.hpp"
#include "trace/metrics.hpp"

namespace ptk {

/// Empty if there are none. pertoken's own metrics are left out: the rest of the report says the same.
std::string metrics_text(const Metrics& metrics, const ReportOptions& options, const Terminal& terminal);

}  // namespace ptk
