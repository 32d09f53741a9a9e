#include "output/text/findings.hpp"

#include <fmt/core.h>

#include "output/text/phase.hpp"
#include "output/words/advice.hpp"
#include "output/words/findings.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

/// Keeps the report to a screen.
constexpr size_t findings_in_full = 2;

}  // namespace

std::string limit_text(const PhaseReport& report, const Terminal& terminal) {
    const std::string text = limit_of(report);
    return text.empty() ? "" : labelled(terminal, "limit", text);
}

std::string slow_text(const PhaseReport& report, const ReportOptions& options, const Terminal& terminal) {
    const SlowSteps& slow = report.slow;
    std::string out = slow.trend ? labelled(terminal, "trend", printable(trend_text(*slow.trend))) : "";
    if (slow.count == 0) return out;
    const auto step_text = [](const SlowStep& step) {
        return fmt::format("step {} took {}, not {}: {}", step.index, duration_text(static_cast<double>(step.wall_ns)),
                           duration_text(static_cast<double>(step.typical_ns)), printable(reason_of(step)));
    };
    const uint64_t unexplained = slow.count - slow.slowest.size();
    if (!options.slow && !slow.slowest.empty()) {
        std::string more = slow.slowest.size() > 1 ? fmt::format("; {} more with --slow", slow.slowest.size() - 1) : "";
        if (unexplained != 0) more += fmt::format(" ({} slow steps in all)", slow.count);
        return out + labelled(terminal, "slow", step_text(slow.slowest.front()) + more);
    }
    const auto extra_ns = static_cast<double>(slow.extra_ns);
    out += labelled(terminal, "slow",
                    fmt::format("{} lost {}, {} of the time", counted(slow.count, "step"), duration_text(extra_ns),
                                percent_text(extra_ns, static_cast<double>(report.wall_ns))));
    for (const SlowStep& step : slow.slowest) out += labelled(terminal, "", step_text(step));
    if (unexplained == 0 || slow.slowest.empty()) return out;
    return out + labelled(terminal, "", fmt::format("and {} more, whose ops and spans were not kept", unexplained));
}

std::string finding_text(const Finding& finding, const PhaseReport& report, size_t rank, bool in_full,
                         const Terminal& terminal) {
    const std::string heading = labelled(terminal, fmt::format("fix {}", rank),
                                         fmt::format("{}; {}", terminal.bold(title_of(finding)), gain_of(finding)));
    return heading + (in_full ? labelled(terminal, "", printable(evidence_of(finding, report))) +
                                    labelled(terminal, "", fix_of(finding))
                              : "");
}

std::string findings_text(const PhaseReport& report, const ReportOptions& options, const Terminal& terminal) {
    std::string out;
    size_t rank = 0;
    for (const Finding& finding : report.verdict.findings) {
        // Those about a server stand with its requests.
        if (finding.requests) continue;
        ++rank;
        out += finding_text(finding, report, rank, rank <= findings_in_full || options.shows_all(), terminal);
    }
    // The verdict's own line has said so where nothing was timed.
    const bool said = report.timed_steps == 0 || (!report.verdict.bound_name() && report.verdict.findings.empty());
    const std::string conclusion = said ? "" : conclusion_of(report);
    return conclusion.empty() ? out : out + labelled(terminal, "", conclusion);
}

}  // namespace ptk
