// Intervals that stay valid when they are looked at after every pair, so that an experiment may stop when it likes.
#pragma once

#include <optional>
#include <span>

#include "analysis/statistics.hpp"

namespace ptk {

inline constexpr size_t fewest_pairs = 3;

/// Of at least two values.
double standard_deviation(std::span<const double> values);

/// The mean. With 95% confidence, the intervals of all prefixes of `values` hold the true mean at once.
/// Nothing for fewer than `fewest_pairs`.
std::optional<Estimate> sequential_mean(std::span<const double> values);

}  // namespace ptk
