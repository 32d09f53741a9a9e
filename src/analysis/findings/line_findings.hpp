// Gives the time that a phase spent outside its ops to the faults that could have caused it.
#pragma once

#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

/// However small, in no order, and without their speed-ups. The phase must have a timed step.
std::vector<Finding> find_in_lines(const Catalog& catalog, const PhaseReport& phase, EngineKind engine);

}  // namespace ptk
