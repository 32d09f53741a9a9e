// Whether steps lengthen with the context.
#pragma once

#include <optional>
#include <span>

#include "analysis/report/report.hpp"

namespace ptk {

/// From the steps of one lane and phase that have the commonest size. The caller fills in the trend's `subject`.
std::optional<Trend> find_trend(std::span<const StepRecord* const> steps);

}  // namespace ptk
