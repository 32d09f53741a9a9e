// What bounds a phase, what to fix in it, and what that would gain.
#pragma once

#include "analysis/report/report.hpp"

namespace ptk {

/// Whether so many of an input's events were lost that its ledgers cannot be trusted.
bool is_lossy(const Summary& summary, uint64_t events);

/// `report` must be complete but for its verdict.
Verdict judge(const Catalog& catalog, Phase phase, const PhaseReport& report, bool lossy);

}  // namespace ptk
