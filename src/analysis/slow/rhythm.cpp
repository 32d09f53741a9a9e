#include "analysis/slow/rhythm.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace ptk {
namespace {

constexpr size_t fewest_repeats = 4;
/// How many other slow steps may lie between two periodic ones, and the period still be found.
constexpr size_t most_between = 3;

/// The largest subset of `places` that lies in runs of three or more with one period. `places` are sorted, and below
/// `steps`.
std::set<size_t> periodic_places(const std::vector<size_t>& places, size_t steps) {
    std::map<size_t, std::set<size_t>> by_period;
    for (size_t i = 0; i < places.size(); ++i) {
        for (size_t next = i + 1; next < std::min(places.size(), i + 2 + most_between); ++next) {
            const size_t period = places[next] - places[i];
            if (!std::ranges::binary_search(places, places[next] + period)) continue;
            by_period[period].insert({places[i], places[next], places[next] + period});
        }
    }
    std::set<size_t> most;
    for (auto& [period, repeats] : by_period) {
        // Chance can give a burst of slow steps, or a few evenly spaced ones among many. So a period must cover half of
        // the slow steps, and half of the steps at which it would recur.
        const bool is_rhythm =
            repeats.size() >= std::max({fewest_repeats, steps / period / 2, (places.size() + 1) / 2});
        if (is_rhythm && repeats.size() > most.size()) most = std::move(repeats);
    }
    return most;
}

}  // namespace

std::set<uint64_t> find_periodic(std::span<const StepRecord* const> steps, std::span<const Outlier> outliers) {
    std::map<Line, std::vector<size_t>> by_line;
    for (const Outlier& outlier : outliers) {
        if (!outlier.step->timed()) continue;
        const auto place = std::ranges::lower_bound(steps, outlier.step->index, {}, &StepRecord::index);
        by_line[outlier.grown_line()].push_back(static_cast<size_t>(place - steps.begin()));
    }
    std::set<uint64_t> indices;
    for (auto& [line, places] : by_line) {
        std::ranges::sort(places);
        for (const size_t place : periodic_places(places, steps.size())) indices.insert(steps[place]->index);
    }
    return indices;
}

}  // namespace ptk
