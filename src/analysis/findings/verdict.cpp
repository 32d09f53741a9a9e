#include "analysis/findings/verdict.hpp"

#include <algorithm>
#include <utility>

#include "analysis/findings/machine.hpp"
#include "analysis/findings/outside.hpp"
#include "analysis/findings/set_up.hpp"
#include "analysis/findings/symptoms.hpp"

namespace ptk {
namespace {

constexpr uint64_t fewest_timed_steps = 8;
/// Fewer will do if they are this long in all, and have this many ops.
constexpr int64_t shortest_run_ns = 100'000'000;
constexpr uint64_t fewest_ops = 200;
/// Of the time, for a finding to be worth telling.
constexpr double least_share = 0.05;
/// Of the events, or of the steps that were to be timed.
constexpr double most_lost_events = 0.02;
constexpr double most_incomplete_steps = 0.2;

std::optional<Line> bound_of(const PhaseReport& phase) {
    if (phase.timed_wall_ns == 0) return std::nullopt;
    const auto largest =
        static_cast<Line>(std::max_element(phase.lines.begin(), phase.lines.end()) - phase.lines.begin());
    // Ops that nothing timed are somewhere in these two.
    if (!phase.measured(Line::op) && (largest == Line::host || largest == Line::sync)) return std::nullopt;
    return largest;
}

bool is_long_enough(const Catalog& catalog, const PhaseReport& phase) {
    uint64_t ops = 0;
    for (const SiteTotals& totals : phase.sites) ops += catalog.sites[totals.site].line == Line::op ? totals.count : 0;
    return phase.timed_steps >= fewest_timed_steps || (phase.timed_wall_ns >= shortest_run_ns && ops >= fewest_ops);
}

/// A cause goes before a symptom unless that costs several times as much, and the machine goes before the set-up.
double weight_of(FindingKind kind) {
    if (kind >= FindingKind::too_many_threads && kind <= FindingKind::cpu_contention) return 4;
    return kind > FindingKind::between_steps ? 2 : 1;
}

/// A stall that happened once goes last, since a longer run would not have more of it.
std::pair<bool, double> rank_of(const Finding& finding, const PhaseReport& phase) {
    const bool happened_once = finding.kind == FindingKind::stalls &&
                               finding.per_step.value_or(0) * static_cast<double>(phase.timed_steps) < 1.5;
    return {!happened_once, static_cast<double>(finding.recoverable_ns) * weight_of(finding.kind)};
}

std::optional<Inconclusive> why_inconclusive(const Catalog& catalog, const PhaseReport& phase, bool lossy) {
    const auto wanted = static_cast<double>(phase.timed_steps + phase.incomplete_steps);
    if (lossy || static_cast<double>(phase.incomplete_steps) > most_incomplete_steps * wanted)
        return Inconclusive::lossy;
    if (!is_long_enough(catalog, phase) || phase.timed_wall_ns <= 0) return Inconclusive::short_run;
    if (phase.lines[Line::op] == 0) return Inconclusive::no_ops;
    return std::nullopt;
}

}  // namespace

bool is_lossy(const Summary& summary, uint64_t events) {
    const auto share = [&](Loss loss) {
        const auto found = summary.losses.find(std::string{name_of(loss)});
        const uint64_t lost = found != summary.losses.end() ? found->second : 0;
        return static_cast<double>(lost) / static_cast<double>(std::max<uint64_t>(events, 1));
    };
    // An overrun takes whole steps out of the ledger. These leave steps in it with events missing.
    const double missing = share(Loss::segment_full) + share(Loss::invalid_timestamp) + share(Loss::late_event);
    return missing > most_lost_events || share(Loss::ring_overrun) > most_incomplete_steps;
}

Verdict judge(const Evidence& evidence, bool lossy) {
    const PhaseReport& report = evidence.report;
    Verdict verdict{.bound = bound_of(report), .inconclusive = why_inconclusive(evidence.catalog, report, lossy)};
    const int64_t largest_ns = prorated(std::ranges::max(report.lines), report.wall_ns, report.timed_wall_ns);
    verdict.bound_between = report.between_ns > (report.timed_wall_ns > 0 ? largest_ns : report.wall_ns);
    const bool is_short = verdict.inconclusive == Inconclusive::short_run;
    if (verdict.inconclusive == Inconclusive::lossy || report.timed_wall_ns <= 0 ||
        (is_short && report.elapsed_ns() < shortest_run_ns)) {
        return verdict;
    }

    if (is_seen_from_outside(evidence.lane)) {
        check_from_outside(evidence, verdict);
    } else {
        check_machine(evidence, verdict);
        check_set_up(evidence, verdict);
        check_symptoms(evidence, verdict);
    }
    std::erase_if(verdict.findings, [&](const Finding& finding) {
        const double share = static_cast<double>(finding.recoverable_ns) / evidence.timed_elapsed_ns();
        return (share < least_share && !is_plain_mistake(evidence, finding)) || share >= 1;
    });
    std::ranges::stable_sort(verdict.findings, std::greater{},
                             [&](const Finding& finding) { return rank_of(finding, report); });
    std::ranges::sort(verdict.checked);
    verdict.checked.erase(std::ranges::unique(verdict.checked).begin(), verdict.checked.end());

    // The steps that were not timed are taken to be like those that were. Draft passes stay as they are.
    for (Finding& finding : verdict.findings) {
        finding.engine = evidence.engine;
        finding.speedup = evidence.speedup_without(static_cast<double>(finding.recoverable_ns));
        if (const auto rate = tokens_per_second(evidence.phase, report))
            finding.tokens_per_second = *rate * finding.speedup;
    }
    return verdict;
}

}  // namespace ptk
