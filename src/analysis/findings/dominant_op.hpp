// Whether one op stands out from the rest of a phase.
#pragma once

#include <optional>

#include "analysis/report/report.hpp"

namespace ptk {

/// A model's matrix products always take most of its time, so that alone is no finding. One is an op on one weight
/// that takes two fifths of the time at a fraction of the others' pace, or any other op that takes half of it in a few
/// calls.
std::optional<Finding> find_dominant_op(const Catalog& catalog, const PhaseReport& phase);

}  // namespace ptk
