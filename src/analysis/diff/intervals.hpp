// Confidence intervals for the difference between two sides. docs/compare.md says which applies when.
// Shorter runs, pinning, and taking the median or the fastest steps do not reduce the noise between runs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/statistics.hpp"

namespace ptk {

/// One run's figure for something, such as its time per token.
struct Figure {
    double value = 0;
    /// How far each batch of its steps was from `value`, in order. Empty if that is not known.
    std::vector<double> residuals;
};

/// The figure sum(amounts) / sum(units), from a total of each for every batch.
Figure ratio_of(std::span<const double> amounts, std::span<const double> units);

double mean_of(std::span<const Figure> runs);

/// The mean of `after` less that of `before`, with a 95% interval; nothing where the noise cannot be told.
/// `paired` says that the two match one to one: their runs, or with one run a side, their steps.
std::optional<Estimate> difference_of(std::span<const Figure> before, std::span<const Figure> after, bool paired);

/// Likewise for paired runs, with an interval that may be looked at after every pair.
std::optional<Estimate> sequential_difference(std::span<const Figure> before, std::span<const Figure> after);

}  // namespace ptk
