#include "output/words/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "output/text/terminal.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

struct Words {
    std::string_view title;
    /// What Finding::per_step counts.
    std::string_view counted;
    /// In the list of what was checked. Kinds that follow each other may share one.
    std::string_view check;
};

/// By FindingKind.
constexpr std::array<Words, finding_names.size()> words{{
    {"slower than the sum of its kernels", "dispatches", "the ledger's lines"},
    {"too many syncs", "waits", "the ledger's lines"},
    {"too many commits", "commits", "the ledger's lines"},
    {"gaps between ops", "barriers", "the ledger's lines"},
    {"cold allocations", "allocations", "the ledger's lines"},
    {"read-backs and uploads", "copies", "the ledger's lines"},
    {"waiting for weights", "waits", "the ledger's lines"},
    {"slow sampling", "", "the ledger's lines"},
    {"host time", "", "the ledger's lines"},
    {"waiting for other devices", "collectives", "the ledger's lines"},
    {"one op dominates", "calls", "single ops"},
    {"stalls", "", "stalls"},
    {"time between steps", "", "time between steps"},
    {"too many threads", "", "threads"},
    {"too few threads", "", "threads"},
    {"waiting for a CPU", "", "contention"},
    {"a build without this CPU's vector instructions", "", "vector instructions"},
    {"no KV cache", "", "the KV cache"},
    {"layers left on the CPU", "", "offloading"},
    {"slow attention", "", "attention"},
    {"small prompt batches", "", "batch size"},
    {"requests queue for slots", "", "requests"},
    {"prompts are processed again", "", "requests"},
    {"one client's prompt stalls the others", "", "requests"},
    {"the KV cache is full", "", "requests"},
}};

std::string time_text(int64_t ns) { return duration_text(static_cast<double>(ns)); }

std::string each_step(const PhaseReport& phase, int64_t ns) {
    return duration_text(static_cast<double>(ns) / static_cast<double>(phase.timed_steps));
}

std::string share(const PhaseReport& phase, int64_t ns) { return percent_text(share_of_time(phase, ns), 1); }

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

std::string checks_text(const PhaseReport& phase) {
    std::vector<std::string_view> checks;
    checks.reserve(phase.verdict.checked.size());
    for (const FindingKind kind : phase.verdict.checked) checks.push_back(words[index_of(kind)].check);
    checks.erase(std::ranges::unique(checks).begin(), checks.end());
    std::string text = fmt::format("Checked: {}.", fmt::join(checks, ", "));
    if (phase.cpu_use.ns <= 0) text += " Not checked: threads and contention, which this input does not show.";
    if (phase.limit && phase.limit->least_ns <= phase.limit->op_ns) {
        return text + fmt::format(" The ops run at {} of the memory's limit.",
                                  percent_text(static_cast<double>(phase.limit->least_ns),
                                               static_cast<double>(phase.limit->op_ns)));
    }
    return text + " How far the ops are from their limit is not known.";
}

/// Slow steps that share no cause in the program make no finding, however much they lost.
std::string nothing_to_fix(const PhaseReport& phase) {
    constexpr int64_t parts_worth_telling = 20;
    std::string text = "nothing to fix here but the ops";
    if (phase.slow.count != 0 && phase.slow.extra_ns >= phase.wall_ns / parts_worth_telling) {
        text += fmt::format(", though {} lost {} of the time", counted(phase.slow.count, "slow step"),
                            percent_text(static_cast<double>(phase.slow.extra_ns), static_cast<double>(phase.wall_ns)));
    }
    return text + ". " + checks_text(phase);
}

std::string cause_evidence(const Finding& finding, const PhaseReport& phase) {
    const CpuUse& use = phase.cpu_use;
    const auto threads = [&] { return counted(static_cast<uint64_t>(finding.has), "thread"); };
    switch (finding.kind) {
        case FindingKind::too_many_threads:
            if (!finding.subject.empty()) {
                return fmt::format("{} for {:.0f} performance cores, so ops wait for those on {}", threads(),
                                   finding.wants, finding.subject);
            }
            return fmt::format(
                "{} share the {} that {} allows", threads(),
                use.usable() == 1 ? "1 CPU" : amount_text(use.usable()) + " CPUs",
                use.quota > 0 && use.quota < use.allowed ? "the quota" : "the machine or the affinity mask");
        case FindingKind::too_few_threads:
            return fmt::format("{} on {:.0f} usable cores, and the rest lay idle", threads(), finding.wants);
        case FindingKind::cpu_contention:
            return fmt::format("{} of the time was lost with no CPU to run on; {} took it",
                               percent_text(finding.has, 1),
                               finding.subject.empty() ? "other work" : "mostly " + finding.subject);
        case FindingKind::instruction_set:
            return fmt::format("the CPU has {}, and this build does not use it", finding.subject);
        case FindingKind::no_cache:
            return fmt::format("each step takes in its whole context again, {:.0f} tokens for each new one",
                               finding.has);
        case FindingKind::layers_on_cpu:
            return fmt::format("{:.0f} of {:.0f} layers run on the CPU, beside {}", finding.wants - finding.has,
                               finding.wants, finding.subject);
        case FindingKind::attention:
            return fmt::format("attention takes {} a step ({})", each_step(phase, finding.subject_ns),
                               share(phase, finding.subject_ns));
        default:
            return fmt::format("the weights are read again for every {:.0f} tokens of the prompt", finding.has);
    }
}

std::string serving_evidence(const Finding& finding, const RequestCost& cost) {
    const std::string requests = counted(cost.requests, "request");
    const auto many = [](double amount, std::string_view noun) { return counted(static_cast<uint64_t>(amount), noun); };
    if (finding.kind == FindingKind::queueing && finding.wants <= finding.has) {
        return fmt::format("{} waited up to {}, behind requests that are not in these steps", requests,
                           time_text(cost.longest_ns));
    }
    if (finding.kind == FindingKind::queueing) {
        return fmt::format("{} waited up to {}, with as many as {:.0f} at once{}", requests, time_text(cost.longest_ns),
                           finding.wants, finding.has != 0 ? " for " + many(finding.has, "slot") : "");
    }
    if (finding.kind == FindingKind::repeated_prefill) {
        return fmt::format(
            "{} had {} processed that the engine had processed before; {} matching the cache at token {:.0f}", requests,
            many(finding.has, "token"), cost.requests == 1 ? "its prompt stopped" : "their prompts typically stopped",
            finding.wants);
    }
    if (finding.kind == FindingKind::prompt_stalls) {
        return fmt::format("{} stood still for up to {} during steps of up to {}", requests, time_text(cost.longest_ns),
                           many(finding.has, "token"));
    }
    std::vector<std::string> harms;
    if (cost.refused_steps != 0) harms.push_back(counted(cost.refused_steps, "step") + " found no room");
    if (finding.wants != 0) harms.push_back(many(finding.wants, "request") + " failed");
    if (finding.has != 0) harms.push_back("requests were preempted " + many(finding.has, "time"));
    if (harms.empty()) harms.push_back(requests + " waited for room, with slots free");
    return fmt::format("{}", fmt::join(harms, ", "));
}

std::string cost_evidence(const Finding& finding, const PhaseReport& phase) {
    if (finding.kind > FindingKind::between_steps) return cause_evidence(finding, phase);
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
    std::string text =
        cost + (finding.kind == FindingKind::between_steps ? " while work was waiting" : " with no op running");
    if (per_step > 0)
        text += fmt::format(", {} {} a step", amount_text(per_step), words[index_of(finding.kind)].counted);
    if (!finding.subject.empty()) {
        text += fmt::format("; {} takes {}", finding.subject, each_step(phase, finding.subject_ns));
    }
    return text;
}

}  // namespace

std::string_view title_of(const Finding& finding) {
    return is_slow_wait(finding) ? "slow syncs" : words[index_of(finding.kind)].title;
}

std::string evidence_of(const Finding& finding, const PhaseReport& phase) {
    if (finding.requests) return serving_evidence(finding, *finding.requests);
    std::string text = cost_evidence(finding, phase);
    if (!finding.caller) return text;
    const Caller& caller = *finding.caller;
    const std::string place = caller.line > 0 ? fmt::format("{}:{}", caller.file, caller.line) : caller.file;
    return fmt::format("{}; above all {} {}", text, finding.kind == FindingKind::syncs ? "from" : "in",
                       caller.function.empty() ? place : fmt::format("{} ({})", caller.function, place));
}

std::string gain_of(const Finding& finding) {
    if (finding.requests) {
        return fmt::format("it cost requests {}, {} of their time", time_text(finding.requests->ns),
                           percent_text(finding.requests->share, 1));
    }
    const auto gain = [](double speedup) { return fmt::format("{:+.0f}%", 100 * (speedup - 1)); };
    const auto rate = [&](double speedup) {
        return three_digits(finding.tokens_per_second.value_or(0) / finding.speedup * speedup);
    };
    if (finding.range && finding.range->low <= 1 && finding.worth_trying) return "only a trial can tell the gain";
    if (finding.range) {
        const auto [low, high] = *finding.range;
        const std::string gains = gain(low) + " to " + gain(high);
        return "without it, " + (finding.tokens_per_second
                                     ? fmt::format("{} to {} tokens/s ({})", rate(low), rate(high), gains)
                                     : gains + " in speed");
    }
    const bool is_halved = finding.kind == FindingKind::dominant_op && finding.estimated;
    const std::string lead = is_halved ? "if it ran twice as fast, " : "if all of it went, ";
    return lead + (finding.tokens_per_second
                       ? fmt::format("{} tokens/s ({})", rate(finding.speedup), gain(finding.speedup))
                       : gain(finding.speedup) + " in speed");
}

std::string workers_text(const WorkerTimes& workers) {
    std::vector<std::string> parts;
    for (const auto& [state, ns] : worker_states(workers)) {
        const std::string_view name = state == "working"           ? state
                                      : state == "waiting_for_cpu" ? "waiting for a CPU"
                                                                   : "waiting for each other";
        parts.push_back(
            fmt::format("{} {}", percent_text(static_cast<double>(ns), static_cast<double>(workers.op_ns)), name));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string between_text(const Catalog& catalog, const PhaseReport& report) {
    constexpr size_t most_named = 3;
    std::vector<std::string> parts;
    for (const Row& row : between_rows(catalog, report)) {
        if (parts.size() == most_named || row.total_ns < report.between_ns / 50) break;
        parts.push_back(shortened(row.name, 40) + ' ' +
                        duration_text(row.total_ns / static_cast<int64_t>(report.steps)));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string bound_text(Phase phase, const PhaseReport& report) {
    if (has_prompt(phase)) return "";
    return report.output_is_floor ? "at least" : report.output_is_bound ? "at most" : "";
}

std::string verdict_text(const Catalog& catalog, const PhaseReport& report) {
    if (report.verdict.bound_between) {
        return fmt::format("bound by the time between steps, {} of the time",
                           percent_text(static_cast<double>(report.between_ns),
                                        static_cast<double>(report.wall_ns + report.between_ns)));
    }
    if (report.timed_steps == 0) return "cannot tell: no step was fully timed";
    if (!report.verdict.bound)
        return report.measured(Line::op) ? "cannot tell: the ops on its device were not timed"
                                         : "cannot tell: no op was timed";
    const Line bound = *report.verdict.bound;
    std::string text = fmt::format("bound by {}, {} of the time", name_of(bound), share(report, report.lines[bound]));
    const std::vector<Row> rows =
        bound == Line::op ? group_ops(catalog, report.sites, Grouping::op) : group_spans(catalog, report.sites);
    const auto largest = std::find_if(rows.begin(), rows.end(), [bound](const Row& row) { return row.line == bound; });
    if (largest == rows.end() || largest->total_ns < report.lines[bound] / 10) return text;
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
        return fmt::format("cannot tell what {}to fix from {}", phase.verdict.findings.empty() ? "" : "else ",
                           counted(phase.timed_steps, "timed step"));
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
