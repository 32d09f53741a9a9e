#include "analysis/diff/sides.hpp"

#include <algorithm>
#include <cmath>

namespace ptk {
namespace {

using Runs = std::vector<RunFigures>;

bool have_start_times(const Runs& runs) {
    return std::none_of(runs.begin(), runs.end(), [](const RunFigures& run) { return run.start_ns == no_time; });
}

double distance(const RunFigures& a, const RunFigures& b) {
    return std::abs(static_cast<double>(a.start_ns) - static_cast<double>(b.start_ns));
}

/// For each of `few`, in order, the nearest of `many` that leaves enough for the rest.
std::vector<size_t> partners(const Runs& few, const Runs& many, bool timed) {
    std::vector<size_t> chosen;
    for (size_t i = 0, next = 0; i < few.size(); ++i) {
        const size_t last = many.size() - (few.size() - i);
        while (timed && next < last && distance(few[i], many[next + 1]) < distance(few[i], many[next])) ++next;
        chosen.push_back(next++);
    }
    return chosen;
}

bool any_between(const Runs& runs, const RunFigures& a, const RunFigures& b) {
    return std::any_of(runs.begin(), runs.end(), [&](const RunFigures& run) {
        return run.start_ns > std::min(a.start_ns, b.start_ns) && run.start_ns < std::max(a.start_ns, b.start_ns);
    });
}

}  // namespace

Sides pair_runs(Runs before, Runs after) {
    Sides sides{std::move(before), std::move(after)};
    const bool timed = have_start_times(sides.before) && have_start_times(sides.after);
    if (timed) {
        const auto earlier = [](const RunFigures& a, const RunFigures& b) { return a.start_ns < b.start_ns; };
        std::stable_sort(sides.before.begin(), sides.before.end(), earlier);
        std::stable_sort(sides.after.begin(), sides.after.end(), earlier);
        sides.alternated = true;
    }
    const bool fewer_before = sides.before.size() <= sides.after.size();
    const std::vector<size_t> chosen =
        fewer_before ? partners(sides.before, sides.after, timed) : partners(sides.after, sides.before, timed);
    for (size_t i = 0; i < chosen.size(); ++i) {
        const auto& pair = sides.pairs.emplace_back(fewer_before ? i : chosen[i], fewer_before ? chosen[i] : i);
        const RunFigures& a = sides.before[pair.first];
        const RunFigures& b = sides.after[pair.second];
        if (timed && (any_between(sides.before, a, b) || any_between(sides.after, a, b))) sides.alternated = false;
    }
    return sides;
}

std::optional<std::vector<Figure>> figures_for(const Runs& runs, Phase phase, const Measure& measure) {
    std::vector<Figure> figures;
    for (const RunFigures& run : runs) {
        const auto& all = run.phases[index_of(phase)].figures;
        if (const auto found = all.find(measure); found != all.end()) {
            figures.push_back(found->second);
            continue;
        }
        const auto ops = all.find({Measure::Kind::line, std::string{name_of(Line::op)}});
        if (measure.kind != Measure::Kind::op || ops == all.end()) return std::nullopt;
        figures.push_back({0, std::vector<double>(ops->second.residuals.size())});
    }
    return figures;
}

}  // namespace ptk
