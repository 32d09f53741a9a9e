// Lanes that ran on a device whose ops nothing timed.
#pragma once

#include "analysis/report/report.hpp"

namespace ptk {

/// Their ledgers show only the host, which mostly waits. This withdraws their verdicts, and adds a note that says why.
void flag_untimed_devices(Report& report);

}  // namespace ptk
