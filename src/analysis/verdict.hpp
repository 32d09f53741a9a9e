// What bounds a phase.
#pragma once

#include "analysis/report.hpp"

namespace ptk {

Verdict judge(const PhaseReport& phase);

}  // namespace ptk
