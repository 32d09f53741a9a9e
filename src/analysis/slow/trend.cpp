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
/// Of the 45 pairs of bins. Independent noise has so many rise about once in a thousand runs.
constexpr size_t fewest_rising_pairs = 40;
constexpr double least_growth = 1.05;

struct Point {
    double context;
    double wall_ns;
};

std::vector<Point> points_of_commonest_size(std::span<const StepRecord* const> steps) {
    std::map<uint64_t, std::vector<Point>> by_size;
    for (const StepRecord* step : steps) {
        if (step->incomplete) continue;
        by_size[size_of(*step)].push_back(
            {static_cast<double>(step->context), static_cast<double>(step->window.wall_ns())});
    }
    if (by_size.empty()) return {};
    return std::move(
        std::ranges::max_element(by_size, {}, [](const auto& entry) { return entry.second.size(); })->second);
}

}  // namespace

// A Theil-Sen line through the medians of ten bins, which neither stalls nor a few bad seconds can tilt.
std::optional<Trend> find_trend(std::span<const StepRecord* const> steps) {
    std::vector<Point> points = points_of_commonest_size(steps);
    if (points.size() < fewest_points) return std::nullopt;
    std::ranges::stable_sort(points, {}, &Point::context);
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

}  // namespace ptk
