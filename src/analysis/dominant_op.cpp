#include "analysis/dominant_op.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// How many times longer than at the others' pace an op must take.
constexpr double least_lag = 4;

/// What `op` would take if it moved bytes and did arithmetic as fast as `others`. Zero if that is not known.
double time_at_pace_of(const Totals& op, const Totals& others) {
    if (op.bytes == 0 || others.bytes == 0) return 0;
    const double by_bytes = static_cast<double>(op.bytes) / static_cast<double>(others.bytes);
    const double by_flops = others.flops != 0 ? static_cast<double>(op.flops) / static_cast<double>(others.flops) : 0;
    return std::max(by_bytes, by_flops) * static_cast<double>(others.total_ns);
}

/// The weight table puts the names of ops that have no weight in brackets.
std::string subject_of(const Catalog& catalog, const Row& row) {
    if (!row.name.starts_with('(') || !row.name.ends_with(')')) return row.name;
    const std::string name = row.name.substr(1, row.name.size() - 2);
    const auto has_weight = [&](const Site& site) { return site.name == name && !site.weight.empty(); };
    return std::ranges::any_of(catalog.sites, has_weight) ? name + " with no weight" : name;
}

}  // namespace

std::optional<Finding> find_dominant_op(const Catalog& catalog, const PhaseReport& phase) {
    const std::vector<Row> ops = group_ops(catalog, phase.sites, Grouping::weight);
    if (ops.size() < 2) return std::nullopt;
    const Row& top = ops.front();
    Totals others;
    Totals peers;
    for (size_t i = 1; i < ops.size(); ++i) {
        others += ops[i];
        if (ops[i].bytes != 0 && ops[i].device == top.device) peers += ops[i];
    }
    // Slow steps are explained on their own, and one of them can be most of a short run.
    const int64_t stalled_ns = phase.slow.extra_lines[Line::op];
    const int64_t top_ns = top.total_ns - stalled_ns;
    const int64_t wall_ns = phase.timed_wall_ns - stalled_ns;
    const double paced_ns = time_at_pace_of(top, peers);
    const bool lags = paced_ns > 0 && top_ns >= wall_ns / 5 * 2 && static_cast<double>(top_ns) >= least_lag * paced_ns;
    if (!lags && (top_ns < wall_ns / 2 || top.count > others.count / 3)) return std::nullopt;

    return Finding{.kind = FindingKind::dominant_op,
                   .line = Line::op,
                   .recoverable_ns = lags ? top_ns - static_cast<int64_t>(paced_ns) : top_ns / 2,
                   .subject = subject_of(catalog, top),
                   .subject_ns = top.total_ns,
                   .per_step = static_cast<double>(top.count) / static_cast<double>(phase.timed_steps),
                   .estimated = !lags};
}

}  // namespace ptk
