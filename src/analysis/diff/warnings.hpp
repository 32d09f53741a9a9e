// What makes a comparison less sure than it looks.
#pragma once

#include <string>
#include <vector>

#include "analysis/diff/diff.hpp"

namespace ptk {

std::vector<std::string> warnings_about(const Diff& diff);

/// Why a phase that some run has was not compared, in a sentence. Empty if it was, or if no run has it.
std::string phase_gap(const Diff& diff, Phase phase);

/// Those of all phases.
std::string phase_gaps(const Diff& diff);

}  // namespace ptk
