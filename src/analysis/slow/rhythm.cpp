#include "analysis/slow/rhythm.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace ptk {
namespace {

constexpr size_t fewest_beats = 4;
/// How many slow steps may fall between two beats, and the beats still be found.
constexpr size_t most_between = 3;

/// The most of `places`, which are sorted and below `steps`, that are in evenly spaced runs of three or more.
std::set<size_t> beats_of(const std::vector<size_t>& places, size_t steps) {
    std::map<size_t, std::set<size_t>> by_period;
    for (size_t i = 0; i < places.size(); ++i) {
        for (size_t next = i + 1; next < std::min(places.size(), i + 2 + most_between); ++next) {
            const size_t period = places[next] - places[i];
            if (!std::ranges::binary_search(places, places[next] + period)) continue;
            by_period[period].insert({places[i], places[next], places[next] + period});
        }
    }
    std::set<size_t> most;
    for (auto& [period, beats] : by_period) {
        // Chance gives a burst, or a few evenly spaced among many, but not half of a whole run's beats.
        const bool is_rhythm = beats.size() >= std::max({fewest_beats, steps / period / 2, (places.size() + 1) / 2});
        if (is_rhythm && beats.size() > most.size()) most = std::move(beats);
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
        for (const size_t place : beats_of(places, steps.size())) indices.insert(steps[place]->index);
    }
    return indices;
}

}  // namespace ptk
