// Finds the slow steps that come every so many steps. The machine's noise does not follow the count of steps, so these
// are the program's doing.
#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "analysis/slow/outliers.hpp"

namespace ptk {

/// Returns the indices of the periodic steps. `steps` are those that `outliers` were found among. Each line may have a
/// period of its own.
std::set<uint64_t> find_periodic(std::span<const StepRecord* const> steps, std::span<const Outlier> outliers);

}  // namespace ptk
