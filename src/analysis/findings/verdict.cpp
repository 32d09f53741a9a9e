#include "analysis/findings/verdict.hpp"

#include <algorithm>

#include "analysis/findings/dominant_op.hpp"
#include "analysis/findings/line_findings.hpp"

namespace ptk {
namespace {

constexpr uint64_t fewest_timed_steps = 8;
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

std::optional<Inconclusive> why_inconclusive(const PhaseReport& phase, bool lossy) {
    const auto wanted = static_cast<double>(phase.timed_steps + phase.incomplete_steps);
    if (lossy || static_cast<double>(phase.incomplete_steps) > most_incomplete_steps * wanted)
        return Inconclusive::lossy;
    if (phase.timed_steps < fewest_timed_steps || phase.timed_wall_ns <= 0) return Inconclusive::short_run;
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

Verdict judge(const Catalog& catalog, Phase phase, const PhaseReport& report, bool lossy) {
    Verdict verdict{.bound = bound_of(report), .inconclusive = why_inconclusive(report, lossy)};
    if (verdict.inconclusive && verdict.inconclusive != Inconclusive::no_ops) return verdict;

    verdict.findings = find_in_lines(catalog, report);
    if (auto dominant = find_dominant_op(catalog, report)) verdict.findings.push_back(std::move(*dominant));
    const auto share_of = [&](const Finding& finding) {
        return static_cast<double>(finding.recoverable_ns) / static_cast<double>(report.timed_wall_ns);
    };
    std::erase_if(verdict.findings, [&](const Finding& finding) {
        const bool may_be_ops = verdict.inconclusive && (finding.line == Line::host || finding.line == Line::sync);
        return share_of(finding) < least_share || share_of(finding) >= 1 || may_be_ops;
    });
    std::ranges::stable_sort(verdict.findings, std::greater{}, &Finding::recoverable_ns);

    // The steps that were not timed are taken to be like those that were. Draft passes stay as they are.
    const auto wall_ns = static_cast<double>(report.wall_ns);
    const double elapsed_ns = wall_ns + static_cast<double>(report.draft_ns);
    for (Finding& finding : verdict.findings) {
        finding.speedup = elapsed_ns / (elapsed_ns - share_of(finding) * wall_ns);
        if (const auto rate = tokens_per_second(phase, report)) finding.tokens_per_second = *rate * finding.speedup;
    }
    return verdict;
}

}  // namespace ptk
