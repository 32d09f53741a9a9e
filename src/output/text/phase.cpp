#include "output/text/phase.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "output/text/findings.hpp"
#include "output/text/streaming.hpp"
#include "output/words/findings.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

std::string per_step(const PhaseReport& report, int64_t ns) {
    return duration_text(static_cast<double>(ns) / static_cast<double>(report.timed_steps));
}

std::string share_text(const PhaseReport& report, int64_t ns) { return percent_text(share_of_time(report, ns), 1); }

std::string latency_text(const PhaseReport& report, const Terminal& terminal) {
    std::string line = quantiles_text(report.step_ns);
    if (report.timed_steps != report.steps) line += fmt::format("; {} fully timed", report.timed_steps);
    if (report.backlog_ns != 0) {
        line += fmt::format("; {} of backlog before each",
                            duration_text(report.backlog_ns / static_cast<int64_t>(report.steps)));
    }
    return labelled(terminal, "step", line);
}

/// Nothing where every step had one sequence.
std::string batch_text(Phase phase, const PhaseReport& report, const Terminal& terminal) {
    std::vector<std::string> parts;
    if (report.most_sequences > 1) {
        const double mean = static_cast<double>(report.sequences) / static_cast<double>(report.batches);
        parts.push_back(fmt::format("{} sequences a step, and at most {}", amount_text(mean), report.most_sequences));
        if (const auto rate = tokens_per_second_each(phase, report))
            parts.push_back(three_digits(*rate) + " tokens/s for each");
    }
    if (report.most_cache_use >= 0)
        parts.push_back(fmt::format("up to {} of the KV cache in use", percent_text(report.most_cache_use, 1)));
    return parts.empty() ? "" : labelled(terminal, "batch", fmt::format("{}", fmt::join(parts, "; ")));
}

std::string ops_text(const Catalog& catalog, const PhaseReport& report, Grouping grouping, size_t top,
                     const Terminal& terminal) {
    const std::vector<Row> ops = group_ops(catalog, report.sites, grouping);
    if (ops.empty() || top == 0) return "";
    const bool one_device =
        std::all_of(ops.begin(), ops.end(), [&](const Row& op) { return op.device == ops[0].device; });
    const bool has_flops = std::any_of(ops.begin(), ops.end(), [](const Row& op) { return op.flops != 0; });
    Rows rows{{"top ops", "device", "time/step", "share", "calls", "GB/s", "GFLOP/s"}};
    const auto add = [&](const Row& op) {
        const auto rate = [&op](uint64_t amount) {
            return amount != 0 && op.run_ns > 0
                       ? three_digits(static_cast<double>(amount) / static_cast<double>(op.run_ns))
                       : "";
        };
        rows.push_back({shortened(op.name, terminal.width - (one_device ? 38 : 52) - (has_flops ? 9 : 0)),
                        one_device ? "" : shortened(op.device, 12), per_step(report, op.total_ns),
                        share_text(report, op.total_ns),
                        amount_text(static_cast<double>(op.count) / static_cast<double>(report.timed_steps)),
                        rate(op.bytes), rate(op.flops)});
    };
    const size_t shown = ops.size() - 1 <= top ? ops.size() : top;
    for (size_t i = 0; i < shown; ++i) add(ops[i]);
    if (shown < ops.size()) {
        Row rest{{}, fmt::format("({} more)", ops.size() - shown)};
        for (size_t i = shown; i < ops.size(); ++i) rest += ops[i];
        rest.bytes = rest.flops = 0;
        add(rest);
    }
    return headed_table(std::move(rows), "llrrrrr", 2, terminal);
}

}  // namespace

std::string labelled(const Terminal& terminal, std::string_view label, std::string_view text) {
    return terminal.wrapped(fmt::format("  {:<11}", label), text);
}

std::string phase_heading(Phase phase, const PhaseReport& report, const Terminal& terminal) {
    std::string text = counted(report.steps, "step");
    const std::optional<double> rate = tokens_per_second(phase, report);
    const std::string bound = bound_text(phase, report);
    if (rate) {
        text += fmt::format(", {}{}{}{}", bound, bound.empty() ? "" : " ", counted(tokens_of(phase, report), "token"),
                            phase == Phase::mixed ? fmt::format(" in and {} out,", report.output_tokens) : "");
    }
    text += " in " + duration_text(report.wall_ns + report.between_ns);
    if (phase == Phase::other && report.steps > 1) text += ", of " + duration_text(report.span_ns) + " elapsed";
    if (report.draft_ns != 0) text += " + " + duration_text(report.draft_ns) + " of drafting";
    if (rate)
        text += ": " + terminal.bold((bound == "at least" ? bound + ' ' : "") + three_digits(*rate) + " tokens/s");
    return terminal.bold(fmt::format("{:<13}", name_of(phase))) + text + '\n';
}

std::string ledger_text(const Catalog& catalog, const PhaseReport& report, bool in_full, const Terminal& terminal) {
    if (report.timed_steps == 0) return "";
    const double least_share = in_full ? 0 : 0.005;
    Rows rows;
    std::vector<std::string> hidden;
    std::vector<std::string_view> unused;
    std::vector<std::string_view> unmeasured;
    for (const Line line : lines_by_rank) {
        const double part = share_of_time(report, report.lines[line]);
        if (report.hidden[line] != 0 && share_of_time(report, report.hidden[line]) >= least_share)
            hidden.push_back(fmt::format("{} {}", name_of(line), per_step(report, report.hidden[line])));
        if (!report.measured(line)) {
            unmeasured.push_back(name_of(line));
        } else if (report.lines[line] == 0) {
            unused.push_back(name_of(line));
        } else if (part >= least_share) {
            rows.push_back({fmt::format("{:<9}", name_of(line)), per_step(report, report.lines[line]),
                            share_text(report, report.lines[line]), terminal.coloured(line, bar(part, 32))});
        }
    }
    const int64_t between_ns = prorated(report.between_ns, report.timed_wall_ns, report.wall_ns);
    const bool shows_between = between_ns != 0 && share_of_time(report, between_ns) >= least_share;
    if (shows_between) {
        rows.push_back({fmt::format("{:<9}", "between"),
                        duration_text(report.between_ns / static_cast<int64_t>(report.steps)),
                        share_text(report, between_ns), terminal.dim(bar(share_of_time(report, between_ns), 32))});
    }
    std::vector<std::string> rest;
    if (!unused.empty() && in_full) rest.push_back(fmt::format("none in {}", fmt::join(unused, ", ")));
    if (!unmeasured.empty()) rest.push_back(fmt::format("not measured: {}", fmt::join(unmeasured, ", ")));
    std::string out = table(rows, "lrrl", 2);
    if (const std::string names = shows_between ? between_text(catalog, report) : ""; !names.empty()) {
        out += labelled(terminal, "", "between steps: " + names);
    }
    if (!rest.empty()) out += labelled(terminal, "", terminal.dim(fmt::format("{}", fmt::join(rest, "; "))));
    if (!hidden.empty())
        out += labelled(terminal, "hidden", fmt::format("{} (overlapped, so free)", fmt::join(hidden, ", ")));
    if (report.workers.is_known()) out += labelled(terminal, "workers", workers_text(report.workers));
    return out;
}

std::string counts_text(const Catalog& catalog, const PhaseReport& report, uint64_t tokens, const Terminal& terminal) {
    const auto each = static_cast<double>(tokens != 0 ? tokens : report.steps);
    std::vector<std::string> parts;
    for (size_t i = 0; i < report.counts.size(); ++i) {
        if (report.counts[i].value_or(0) == 0) continue;
        const double amount = static_cast<double>(*report.counts[i]) / each;
        const std::string& name = catalog.counts[i];
        parts.push_back(name.ends_with("_ns") ? duration_text(amount) + ' ' + printable(name.substr(0, name.size() - 3))
                                              : amount_text(amount) + ' ' + printable(name));
    }
    if (parts.empty()) return "";
    return labelled(terminal, tokens != 0 ? "per token" : "per step", fmt::format("{}", fmt::join(parts, ", ")));
}

std::string phase_text(const Catalog& catalog, Phase phase, const PhaseReport& report, const ReportOptions& options,
                       const Terminal& terminal) {
    const size_t usual = options.grouping == Grouping::layer ? SIZE_MAX : options.grouping == Grouping::op ? 3 : 12;
    std::string out = phase_heading(phase, report, terminal);
    out += labelled(terminal, "verdict", terminal.bold(verdict_text(catalog, report)));
    out +=
        findings_text(report, options, terminal) + batch_text(phase, report, terminal) + latency_text(report, terminal);
    out += ledger_text(catalog, report, options.shows_all(), terminal);
    if (options.shows_all()) out += counts_text(catalog, report, tokens_of(phase, report), terminal);
    out += ops_text(catalog, report, options.grouping, options.top.value_or(usual), terminal);
    if (report.overhead) out += labelled(terminal, "overhead", overhead_text(*report.overhead));
    // Arithmetic bounds a prefill long before the memory does.
    if (phase != Phase::prefill || options.shows_all()) out += limit_text(report, terminal);
    out += streaming_text(phase, report, options, terminal);
    return out + slow_text(report, options, terminal);
}

}  // namespace ptk
