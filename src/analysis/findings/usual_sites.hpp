// Where a phase's time would have gone without its slow steps and its paging, which have findings of their own.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

/// The estimated stall of mapped weights. An engine that declares its reads has none: it waits on the read line.
int64_t paging_ns(const PhaseReport& phase);

/// The phase's sites, less the time that slow steps and paging are known to have added to each.
std::vector<SiteTotals> usual_sites(const PhaseReport& phase);

}  // namespace ptk
