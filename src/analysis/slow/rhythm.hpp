// Which slow steps come every so many steps. The machine's noise keeps no count of steps, so these are the program's.
#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "analysis/slow/outliers.hpp"

namespace ptk {

/// Their indices. `steps` are those that `outliers` were found among. Each line may have a period of its own.
std::set<uint64_t> find_periodic(std::span<const StepRecord* const> steps, std::span<const Outlier> outliers);

}  // namespace ptk
