// The two sides of a comparison, and which run goes with which.
#pragma once

#include <optional>
#include <vector>

#include "analysis/diff/run_figures.hpp"

namespace ptk {

struct Sides {
    /// By start time, if every run has one. Neither is empty.
    std::vector<RunFigures> before;
    std::vector<RunFigures> after;
    /// Indices into the two, one pair for each run of the smaller side.
    std::vector<std::pair<size_t, size_t>> pairs;
    /// Whether the runs of each pair followed each other directly. Nothing if a start time is unknown.
    std::optional<bool> alternated;
    /// Whether pairs were added until the result was clear, which ordinary intervals do not allow for.
    bool is_sequential = false;
    /// How many more pairs were run, and left out because other work disturbed them.
    size_t disturbed_pairs = 0;
};

/// Pairs the runs in order of start time. A side with runs to spare gives those that started nearest.
Sides pair_runs(std::vector<RunFigures> before, std::vector<RunFigures> after);

/// Each run's figure. Nothing unless they all measured it. An op that a run did not use took it no time.
std::optional<std::vector<Figure>> figures_for(const std::vector<RunFigures>& runs, Phase phase,
                                               const Measure& measure);

}  // namespace ptk
