#include "analysis/slow/trend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "analysis/slow/outliers.hpp"

namespace ptk {
namespace {

constexpr size_t bin_count = 10;
constexpr size_t fewest_points = 3 * bin_count;
/// How many of the 45 pairs of bins must rise. Independent noise reaches that about once in a thousand runs.
constexpr size_t fewest_rising_pairs = 40;
constexpr double least_growth = 1.05;

/// A trend between two groups of steps needs this many steps in each. The lower quartile of the longer contexts' times
/// must also be `least_jump` times the upper quartile of the shorter ones'.
constexpr size_t fewest_in_group = 5;
constexpr double least_jump = 1.1;

struct Point {
    double context;
    double wall_ns;
    const StepRecord* step = nullptr;
};

/// By context.
std::vector<Point> points_of_commonest_size(std::span<const StepRecord* const> steps) {
    std::map<uint64_t, std::vector<Point>> by_size;
    for (const StepRecord* step : steps) {
        if (step->incomplete) continue;
        by_size[size_of(*step)].push_back(
            {static_cast<double>(step->context), static_cast<double>(step->window.wall_ns()), step});
    }
    if (by_size.empty()) return {};
    std::vector<Point> points =
        std::move(std::ranges::max_element(by_size, {}, [](const auto& entry) { return entry.second.size(); })->second);
    std::ranges::stable_sort(points, {}, &Point::context);
    return points;
}

/// The steps at one end of the range of contexts.
struct Group {
    const StepRecord* middle = nullptr;  ///< by context
    std::array<int64_t, 3> quartiles_ns{};
    uint64_t first_index = UINT64_MAX;
    uint64_t last_index = 0;
};

/// `end` starts at the shortest context or the longest, and has `size` points.
template <class Iterator>
Group group_at(const Iterator& end, size_t size) {
    Group group;
    std::vector<int64_t> walls;
    for (auto point = end; walls.size() < size; ++point) {
        if (walls.size() >= fewest_in_group && !have_like_contexts(*point->step, *end->step)) break;
        walls.push_back(point->step->window.wall_ns());
        group.first_index = std::min(group.first_index, point->step->index);
        group.last_index = std::max(group.last_index, point->step->index);
    }
    std::ranges::sort(walls);
    group.middle = end[static_cast<ptrdiff_t>(walls.size() / 2)].step;
    for (size_t i = 0; i < 3; ++i) group.quartiles_ns[i] = walls[(walls.size() - 1) * (i + 1) / 4];
    return group;
}

/// Compares the steps with the shortest contexts to those with the longest. This finds a trend where requests' prompts
/// differ so much that there are no steps in between to fit a line to.
std::optional<Trend> trend_between_requests(const std::vector<Point>& points) {
    if (points.size() < fewest_points) return std::nullopt;
    const Group shortest = group_at(points.begin(), points.size());
    const Group longest = group_at(points.rbegin(), points.size());
    // If all of one came before all of the other, the machine may just have changed its speed.
    const bool interleaved = shortest.first_index < longest.last_index && longest.first_index < shortest.last_index;
    if (!interleaved || band_of(*longest.middle) - band_of(*shortest.middle) < bands_to_double ||
        static_cast<double>(longest.quartiles_ns[0]) <= least_jump * static_cast<double>(shortest.quartiles_ns[2])) {
        return std::nullopt;
    }
    return Trend{shortest.middle->context, longest.middle->context, shortest.quartiles_ns[1], longest.quartiles_ns[1]};
}

/// A Theil-Sen line through the medians of ten bins, which neither stalls nor a few bad seconds can tilt.
std::optional<Trend> steady_trend(const std::vector<Point>& points) {
    if (points.size() < fewest_points) return std::nullopt;
    std::array<Point, bin_count> bins{};
    std::vector<double> values;
    for (size_t bin = 0; bin < bin_count; ++bin) {
        const size_t first = points.size() * bin / bin_count;
        const size_t end = points.size() * (bin + 1) / bin_count;
        values.clear();
        for (size_t i = first; i < end; ++i) values.push_back(points[i].wall_ns);
        bins[bin] = {points[(first + end - 1) / 2].context, middle_of(values)};
    }

    values.clear();
    for (size_t a = 0; a < bin_count; ++a) {
        for (size_t b = a + 1; b < bin_count; ++b) {
            if (bins[b].context == bins[a].context) continue;
            values.push_back((bins[b].wall_ns - bins[a].wall_ns) / (bins[b].context - bins[a].context));
        }
    }
    if (std::ranges::count_if(values, [](double slope) { return slope > 0; }) < ptrdiff_t{fewest_rising_pairs}) {
        return std::nullopt;
    }
    const double slope = middle_of(values);
    values.clear();
    for (const Point& bin : bins) values.push_back(bin.wall_ns - slope * bin.context);
    const double first_ns = middle_of(values) + slope * points.front().context;
    const double last_ns = middle_of(values) + slope * points.back().context;
    if (first_ns <= 0 || last_ns < least_growth * first_ns) return std::nullopt;
    return Trend{static_cast<uint64_t>(points.front().context), static_cast<uint64_t>(points.back().context),
                 std::llround(first_ns), std::llround(last_ns)};
}

}  // namespace

std::optional<Trend> find_trend(std::span<const StepRecord* const> steps) {
    const std::vector<Point> points = points_of_commonest_size(steps);
    const std::optional<Trend> steady = steady_trend(points);
    return steady ? steady : trend_between_requests(points);
}

}  // namespace ptk
