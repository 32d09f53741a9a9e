#include "analysis/slow/tally.hpp"

#include <algorithm>

namespace ptk {
namespace {

constexpr uint64_t fewest_recurrences = 3;

void add_growth(LineTimes& sums, const Outlier& outlier) {
    for (size_t i = 0; i < line_count; ++i) sums[i] += std::max<int64_t>(outlier.extra_lines[i], 0);
}

}  // namespace

void SlowTally::add_slow(const Outlier& outlier, SlowSteps& slow) {
    ++slow.count;
    slow.extra_ns += outlier.extra_ns();
    add_growth(slow.extra_lines, outlier);
    grown_ns_[outlier.grown_line()] += outlier.extra_lines[outlier.grown_line()];
}

void SlowTally::add_explained(const Outlier& outlier, const Explanation& explanation) {
    const SlowStep& step = explanation.step;
    const Line line = outlier.grown_line();
    explained_grown_ns_[line] += outlier.extra_lines[line];
    add_growth(explained_ns_, outlier);
    const bool paged = step.cause == SlowCause::storage;
    for (const SiteTime& extra : explanation.extras) {
        sites_[extra.site].ns += extra.ns;
        if (paged) sites_[extra.site].paged_ns += extra.ns;
    }
    if (explanation.in_program_ns <= 0) return;
    RecurringStall& stall = stalls_[{line, step.subject}];
    stall = {line, step.subject, stall.steps + 1, stall.extra_ns + explanation.in_program_ns};
    if (line == Line::op) {
        not_paging_ns_ += std::min(explanation.in_program_ns, longest_paging_ns(step.storage_bytes));
    }
}

void SlowTally::extrapolate(const Catalog& catalog, SlowSteps& slow) const {
    const auto by_grown = [&](int64_t value, Line line) {
        return prorated(value, grown_ns_[line], explained_grown_ns_[line]);
    };
    for (const auto& [key, stall] : stalls_) {
        if (stall.steps < fewest_recurrences || explained_grown_ns_[stall.line] <= 0) continue;
        const auto steps = static_cast<uint64_t>(by_grown(static_cast<int64_t>(stall.steps), stall.line));
        slow.recurring.push_back({stall.line, stall.subject, steps, by_grown(stall.extra_ns, stall.line)});
    }
    slow.not_paging_ns = by_grown(not_paging_ns_, Line::op);
    for (const auto& [site, extra] : sites_) {
        const Line line = catalog.sites[site].line;
        slow.extra_sites[site] = {prorated(extra.ns, slow.extra_lines[line], explained_ns_[line]),
                                  prorated(extra.paged_ns, slow.extra_lines[line], explained_ns_[line])};
    }
}

}  // namespace ptk
