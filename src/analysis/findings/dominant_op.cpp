#include "analysis/findings/dominant_op.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/findings/set_up.hpp"
#include "analysis/findings/usual_sites.hpp"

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
bool has_weight(const Row& row) { return !row.name.starts_with('(') || !row.name.ends_with(')'); }

std::string subject_of(const Catalog& catalog, const Row& row) {
    if (has_weight(row)) return row.name;
    const std::string name = row.name.substr(1, row.name.size() - 2);
    const auto with_weight = [&](const Site& site) { return site.name == name && !site.weight.empty(); };
    return std::ranges::any_of(catalog.sites, with_weight) ? name + " with no weight" : name;
}

/// A model is made of these, so no share of the time is too large for them.
bool is_ordinary(const Row& row) {
    if (has_weight(row)) return true;
    std::string name = row.name.substr(1, row.name.size() - 2);
    if (is_attention({.name = name})) return true;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    constexpr std::array products{"mul_mat", "matmul", "gemm", "gemv", "linear", "::mm", "addmm", "bmm", "nvjet"};
    return std::ranges::any_of(products, [&](const char* part) { return name.find(part) != std::string::npos; });
}

/// Paging that has no sites may all have been in any op on a mapped weight.
int64_t unplaced_paging_ns(const PhaseReport& phase) {
    return phase.streaming.storage && phase.streaming.storage->site_stall_ns.empty() ? paging_ns(phase) : 0;
}

}  // namespace

std::optional<Finding> find_dominant_op(const Catalog& catalog, const PhaseReport& phase) {
    // Slow steps and paging are explained on their own, and either can be most of a run.
    const std::vector<Row> ops = group_ops(catalog, usual_sites(phase), Grouping::weight);
    if (ops.size() < 2) return std::nullopt;
    const Row& top = ops.front();
    Totals others;
    Totals peers;
    for (size_t i = 1; i < ops.size(); ++i) {
        others += ops[i];
        if (ops[i].bytes != 0 && ops[i].device == top.device) peers += ops[i];
    }
    const int64_t unplaced_ns = unplaced_paging_ns(phase);
    const int64_t top_ns = top.total_ns - (has_weight(top) && top.device == "cpu" ? unplaced_ns : 0);
    if (top_ns <= 0) return std::nullopt;
    int64_t wall_ns = top.total_ns + others.total_ns - unplaced_ns;
    for (size_t line = 0; line < line_count; ++line) {
        if (line != index_of(Line::op)) wall_ns += phase.lines[line] - phase.slow.extra_lines[line];
    }
    const double paced_ns = time_at_pace_of(top, peers);
    const bool lags = paced_ns > 0 && top_ns >= wall_ns / 5 * 2 && static_cast<double>(top_ns) >= least_lag * paced_ns;
    if (!lags && (top_ns < wall_ns / 2 || top.count > others.count / 3 || is_ordinary(top))) return std::nullopt;

    return Finding{.kind = FindingKind::dominant_op,
                   .line = Line::op,
                   .recoverable_ns = lags ? top_ns - static_cast<int64_t>(paced_ns) : top_ns / 2,
                   .subject = subject_of(catalog, top),
                   .subject_ns = top_ns,
                   .per_step = static_cast<double>(top.count) / static_cast<double>(phase.timed_steps),
                   .estimated = !lags};
}

}  // namespace ptk
