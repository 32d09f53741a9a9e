#include "analysis/slow/outliers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace ptk {
namespace {

using Steps = std::span<const StepRecord* const>;

constexpr size_t fewest_steps = 5;
constexpr size_t reach = 10;
/// A step is slow when it is over the typical one by this share, and by five standard deviations of the noise.
constexpr double least_excess = 0.25;
constexpr double least_deviations = 5 * 1.4826;

Steps neighbours(Steps steps, size_t at) {
    const size_t size = std::min(steps.size(), 2 * reach + 1);
    return steps.subspan(std::min(at - std::min(at, reach), steps.size() - size), size);
}

template <class Measure>
int64_t typical(Steps near, Measure measure) {
    std::array<int64_t, 2 * reach + 1> values;
    std::ranges::transform(near, values.begin(), measure);
    return middle_of(std::span{values}.first(near.size()));
}

void add_outliers(Steps steps, std::vector<Outlier>& outliers) {
    if (steps.size() < fewest_steps) return;
    std::vector<int64_t> typical_ns(steps.size());
    std::vector<double> excess(steps.size());
    std::vector<double> deviations(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
        typical_ns[i] = typical(neighbours(steps, i), [](const StepRecord* step) { return step->window.wall_ns(); });
        const auto wall_ns = static_cast<double>(steps[i]->window.wall_ns());
        excess[i] = typical_ns[i] > 0 ? wall_ns / static_cast<double>(typical_ns[i]) - 1 : 0;
        deviations[i] = std::abs(excess[i]);
    }
    const double bar = std::max(least_excess, least_deviations * middle_of(deviations));
    for (size_t i = 0; i < steps.size(); ++i) {
        if (excess[i] <= bar) continue;
        Outlier& outlier = outliers.emplace_back(Outlier{steps[i], typical_ns[i]});
        for (size_t line = 0; line < line_count && steps[i]->timed(); ++line) {
            outlier.extra_lines[line] =
                steps[i]->lines[line] -
                typical(neighbours(steps, i), [line](const StepRecord* step) { return step->lines[line]; });
        }
    }
}

}  // namespace

Line Outlier::grown_line() const {
    return static_cast<Line>(std::max_element(extra_lines.begin(), extra_lines.end()) - extra_lines.begin());
}

std::vector<Outlier> find_outliers(Steps steps) {
    std::map<uint64_t, std::vector<const StepRecord*>> by_size;
    for (const StepRecord* step : steps) {
        if (!step->incomplete) by_size[size_of(*step)].push_back(step);
    }
    std::vector<Outlier> outliers;
    for (const auto& [size, alike] : by_size) add_outliers(alike, outliers);
    std::ranges::stable_sort(outliers, std::greater{}, &Outlier::extra_ns);
    return outliers;
}

}  // namespace ptk
