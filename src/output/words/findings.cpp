#include "output/words/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/text/terminal.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

struct Words {
    std::string_view title;
    /// What Finding::per_step counts.
    std::string_view counted;
    std::string_view fix;
};

constexpr std::array<Words, finding_names.size()> words{{
    {"slower than the sum of its kernels", "dispatches",
     "Build the graph or command buffers once and replay them, or encode the next step while this one runs."},
    {"too many syncs", "waits", "Queue the whole step and wait once, for the result that the host needs."},
    {"too many commits", "commits", "Put many ops in each command buffer or graph launch."},
    {"gaps between ops", "barriers", "Fuse small ops, and drop barriers between ops that do not depend on each other."},
    {"cold allocations", "allocations", "Allocate once for the largest size, or keep freed buffers in a pool."},
    {"read-backs and uploads", "copies",
     "Keep tensors on the device, copy only what the host uses, and overlap the copy with ops."},
    {"waiting for weights", "waits", "Prefetch the next layer's weights while this one runs, or cache more of them."},
    {"slow sampling", "", "Cut to the top candidates before sorting or normalising, or sample on the device."},
    {"host time", "", "Move this work off the token's path. Put spans around it, or use a CPU profiler, to find it."},
    {"waiting for other devices", "collectives", "Overlap collectives with ops, and even out the ranks' work."},
    {"one op dominates", "calls", "Tune that kernel, or give it less to read: a smaller type or fewer rows."},
    {"a recurring stall", "", "Move it to another thread, or spread it over the steps."},
}};

std::string time_text(int64_t ns) { return duration_text(static_cast<double>(ns)); }

std::string each_step(const PhaseReport& phase, int64_t ns) {
    return duration_text(static_cast<double>(ns) / static_cast<double>(phase.timed_steps));
}

std::string share(const PhaseReport& phase, int64_t ns) {
    return percent_text(static_cast<double>(ns), static_cast<double>(phase.timed_wall_ns));
}

bool is_paging(const Finding& finding) { return finding.kind == FindingKind::weights && finding.estimated; }

/// With so few waits, it is not their number that costs.
bool is_slow_wait(const Finding& finding) {
    return finding.kind == FindingKind::syncs && finding.per_step.value_or(0) < 2;
}

std::string place_of(const SlowStep& step) {
    std::string text = fmt::format("+{} in {}", time_text(step.line_extra_ns), name_of(step.line));
    if (!step.subject.empty()) text += ": " + step.subject;
    if (!step.read_kind.empty()) text += " of " + step.read_kind;
    if (step.item >= 0) text += fmt::format(" {}", step.item);
    if (step.layer >= 0) text += fmt::format(", layer {}", step.layer);
    if (step.line == Line::op && step.subject.empty() && step.layer < 0) text += ", spread over many";
    return text;
}

/// Slow steps that share no cause in the program make no finding, however much they lost.
std::string nothing_to_fix(const PhaseReport& phase) {
    constexpr int64_t parts_worth_telling = 20;
    std::string text = "nothing to fix here but the ops";
    if (phase.slow.count == 0 || phase.slow.extra_ns < phase.wall_ns / parts_worth_telling) return text;
    return text +
           fmt::format(", though {} lost {} of the time", counted(phase.slow.count, "slow step"),
                       percent_text(static_cast<double>(phase.slow.extra_ns), static_cast<double>(phase.wall_ns)));
}

}  // namespace

std::string_view title_of(const Finding& finding) {
    return is_slow_wait(finding) ? "slow syncs" : words[index_of(finding.kind)].title;
}

std::string_view fix_of(const Finding& finding) {
    if (is_paging(finding)) return "Make the model fit in memory: free some, lock it there, or use a smaller type.";
    if (is_slow_wait(finding)) return "Poll instead of sleeping, or queue the next step before waiting for this one.";
    return words[index_of(finding.kind)].fix;
}

std::string evidence_of(const Finding& finding, const PhaseReport& phase) {
    const std::string cost =
        fmt::format("{} a step ({})", each_step(phase, finding.recoverable_ns), share(phase, finding.recoverable_ns));
    const double per_step = finding.per_step.value_or(0);
    if (is_paging(finding)) {
        const auto bytes = static_cast<double>(phase.streaming.storage.value_or(Storage{}).bytes);
        return fmt::format("an estimated {} inside ops, while {} a step came from storage", cost,
                           bytes_text(bytes / static_cast<double>(phase.steps)));
    }
    if (finding.kind == FindingKind::dominant_op) {
        return fmt::format("{} takes {} of a usual step; {} would save {}", finding.subject,
                           each_step(phase, finding.subject_ns),
                           finding.estimated ? "making it twice as fast" : "the other ops' pace", cost);
    }
    if (finding.kind == FindingKind::stalls && per_step > 0) {
        const double steps = per_step * static_cast<double>(phase.timed_steps);
        return fmt::format("one step in {:.0f} loses {} in {}, which comes to {}", 1 / per_step,
                           duration_text(static_cast<double>(finding.recoverable_ns) / steps),
                           finding.subject.empty() ? name_of(finding.line) : finding.subject, cost);
    }
    std::string text = cost + " with no op running";
    if (per_step > 0)
        text += fmt::format(", {} {} a step", amount_text(per_step), words[index_of(finding.kind)].counted);
    if (!finding.subject.empty()) {
        text += fmt::format("; {} takes {}", finding.subject, each_step(phase, finding.subject_ns));
    }
    return text;
}

std::string gain_of(const Finding& finding) {
    const std::string gain = fmt::format("{:+.0f}%", 100 * (finding.speedup - 1));
    return finding.tokens_per_second ? fmt::format("{} tokens/s ({})", three_digits(*finding.tokens_per_second), gain)
                                     : gain;
}

std::string verdict_text(const Catalog& catalog, const PhaseReport& report) {
    if (report.timed_steps == 0) return "cannot tell: no step was fully timed";
    if (!report.verdict.bound)
        return report.measured(Line::op) ? "cannot tell: the ops on its device were not timed"
                                         : "cannot tell: no op was timed";
    const Line bound = *report.verdict.bound;
    std::string text = fmt::format("bound by {}, {} of the time", name_of(bound), share(report, report.lines[bound]));
    const std::vector<Row> rows =
        bound == Line::op ? group_ops(catalog, report.sites, Grouping::op) : group_spans(catalog, report.sites);
    const auto largest = std::find_if(rows.begin(), rows.end(), [bound](const Row& row) { return row.line == bound; });
    if (largest == rows.end()) return text;
    return text + fmt::format("; {} alone is {}", shortened(largest->name, 40), share(report, largest->total_ns));
}

std::string limit_of(const PhaseReport& report) {
    if (!report.limit || report.limit->least_ns == 0) return "";
    const Limit& limit = *report.limit;
    const auto bytes = static_cast<double>(limit.bytes);
    const auto op_ns = static_cast<double>(limit.op_ns);
    const auto least_ns = static_cast<double>(limit.least_ns);
    if (least_ns > op_ns) {
        return fmt::format(
            "ops move {} GB/s, more than the memory's {} GB/s: their data stays in a cache, or that "
            "bandwidth is too low",
            three_digits(bytes / op_ns), three_digits(bytes / least_ns));
    }
    std::string text = fmt::format("ops move {} GB/s, {} of the memory's {} GB/s", three_digits(bytes / op_ns),
                                   percent_text(least_ns, op_ns), three_digits(bytes / least_ns));
    if (limit.tokens_per_second) {
        text += fmt::format(", which allows {} tokens/s", three_digits(*limit.tokens_per_second));
    }
    return text;
}

std::string overhead_text(const Overhead& overhead) {
    return fmt::format("timing the ops added {:+.2f}% to a step (95% interval {:+.2f}% to {:+.2f}%, {})",
                       100 * overhead.share.value, 100 * overhead.share.low, 100 * overhead.share.high,
                       counted(overhead.pairs, "pair"));
}

std::string conclusion_of(const PhaseReport& phase) {
    if (!phase.verdict.inconclusive) return phase.verdict.findings.empty() ? nothing_to_fix(phase) : "";
    if (phase.verdict.inconclusive == Inconclusive::lossy) return "cannot tell what to fix: too many events were lost";
    if (phase.verdict.inconclusive == Inconclusive::short_run) {
        return "cannot tell what to fix from " + counted(phase.timed_steps, "timed step");
    }
    return fmt::format("cannot tell what {}to fix: no op was timed", phase.verdict.findings.empty() ? "" : "else ");
}

std::string reason_of(const SlowStep& step) {
    const bool timed = step.line_extra_ns != 0;
    const std::string place = timed ? " (" + place_of(step) + ')' : "";
    switch (step.cause) {
        case SlowCause::descheduled:
            return fmt::format("its thread was descheduled for {}{}", time_text(step.off_cpu_extra_ns), place);
        case SlowCause::blocked:
            return fmt::format("its thread was blocked for {}{}", time_text(step.off_cpu_extra_ns), place);
        case SlowCause::storage:
            return fmt::format("{} came from storage{}", bytes_text(static_cast<double>(step.storage_bytes)), place);
        case SlowCause::untimed:
            return "its ops were not timed";
        case SlowCause::line:
            break;
    }
    return place_of(step);
}

std::string trend_text(const Trend& trend) {
    return fmt::format("steps grow from {} to {} as the context goes from {} to {} tokens{}", time_text(trend.first_ns),
                       time_text(trend.last_ns), trend.first_context, trend.last_context,
                       trend.subject.empty() ? "" : ", mostly in " + trend.subject);
}

}  // namespace ptk
