#include "analysis/slow/outliers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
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

/// Calls `visit` with each step, the steps to judge it by, and whether those have shorter contexts on the whole. All of
/// `steps` have the same size_of().
template <class Visit>
void with_peers(Steps steps, Visit visit) {
    std::map<int, std::vector<const StepRecord*>> around_band;
    for (const StepRecord* step : steps) {
        const int own = band_of(*step);
        for (const int band : {own - 1, own, own + 1}) around_band[band].push_back(step);
    }
    std::vector<const StepRecord*> by_context;
    const auto place = [](const StepRecord* step) { return std::pair{step->context, step->index}; };
    for (const auto& [band, alike] : around_band) {
        for (size_t i = 0; i < alike.size(); ++i) {
            if (band_of(*alike[i]) != band) continue;
            if (alike.size() >= fewest_steps) {
                visit(*alike[i], neighbours(alike, i), false);
                continue;
            }
            // Too few steps have a context like this one's, as with a chunk of a prompt. So it is compared with the
            // steps nearest in context, with as many longer as shorter where possible.
            if (by_context.empty()) {
                by_context.assign(steps.begin(), steps.end());
                std::ranges::sort(by_context, {}, place);
            }
            const auto at = static_cast<size_t>(std::ranges::lower_bound(by_context, place(alike[i]), {}, place) -
                                                by_context.begin());
            constexpr size_t each_way = fewest_steps / 2;
            const size_t first = std::min(at - std::min(at, each_way), by_context.size() - fewest_steps);
            visit(*alike[i], Steps{by_context}.subspan(first, fewest_steps), at + each_way >= by_context.size());
        }
    }
}

/// For a step whose peers have shorter contexts. It is judged only by the lines that do not grow with the context, and
/// the others are taken as typical. If no op was timed, attention may be in any line, so it is not judged.
Outlier beyond_context(const StepRecord& step, Steps peers) {
    Outlier outlier{&step, step.window.wall_ns()};
    if (!step.timed() || step.lines[Line::op] == 0) return outlier;
    for (const Line line : {Line::read, Line::alloc, Line::encode, Line::sample, Line::host}) {
        const int64_t usual_ns = typical(peers, [line](const StepRecord* peer) { return peer->lines[line]; });
        outlier.extra_lines[line] = std::max<int64_t>(step.lines[line] - usual_ns, 0);
        outlier.typical_ns -= outlier.extra_lines[line];
    }
    return outlier;
}

void add_outliers(Steps steps, std::vector<Outlier>& outliers) {
    if (steps.size() < fewest_steps) return;
    const auto excess_of = [](const Outlier& each) {
        return each.typical_ns > 0 ? static_cast<double>(each.extra_ns()) / static_cast<double>(each.typical_ns) : 0;
    };
    std::vector<double> deviations;
    std::vector<Outlier> candidates;
    with_peers(steps, [&](const StepRecord& step, Steps peers, bool peers_are_shorter) {
        if (peers_are_shorter) {
            const Outlier outlier = beyond_context(step, peers);
            if (excess_of(outlier) > least_excess) candidates.push_back(outlier);
            return;
        }
        Outlier outlier{&step, typical(peers, [](const StepRecord* peer) { return peer->window.wall_ns(); })};
        deviations.push_back(std::abs(excess_of(outlier)));
        if (excess_of(outlier) <= least_excess) return;
        for (size_t line = 0; line < line_count && step.timed(); ++line) {
            outlier.extra_lines[line] =
                step.lines[line] - typical(peers, [line](const StepRecord* peer) { return peer->lines[line]; });
        }
        candidates.push_back(outlier);
    });
    const double bar = least_deviations * middle_of(deviations);
    std::ranges::copy_if(candidates, std::back_inserter(outliers),
                         [&](const Outlier& each) { return excess_of(each) > bar; });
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
