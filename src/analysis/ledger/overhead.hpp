// What timing costs, from a run in which only some steps were timed.
#pragma once

#include <optional>
#include <span>

#include "analysis/report/report.hpp"

namespace ptk {

/// Pairs each timed step with the untimed one after it, if that has as many tokens. Neighbours share the machine's
/// slow drifts, which separate runs do not. `steps` are those of one lane and phase, in order.
std::optional<Overhead> paired_overhead(std::span<const StepRecord* const> steps);

}  // namespace ptk
