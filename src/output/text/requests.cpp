#include "output/text/requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/serving.hpp"
#include "output/text/findings.hpp"
#include "output/words/requests.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

std::string quantile_line(std::string_view label, const std::optional<Quantiles>& values, const Terminal& terminal) {
    if (!values) return "";
    return terminal.wrapped(fmt::format("  {:<16}", label), quantiles_text(*values));
}

std::string waits_table(const RequestReport& report, const Terminal& terminal) {
    const auto total = static_cast<double>(total_of(report.waits));
    Rows rows{{"a wait for a token went to", "mean", "share", "in the longest wait"}};
    for (size_t i = 0; i < inter_token_waits; ++i) {
        if (report.waits[i] == 0) continue;
        const auto part = static_cast<double>(report.waits[i]);
        rows.push_back({std::string{wait_text(static_cast<Wait>(i))},
                        duration_text(part / static_cast<double>(report.gaps)), percent_text(part, total),
                        report.longest[i] != 0 ? duration_text(report.longest[i]) : ""});
    }
    // One request alone waits for nothing else, and its ledger says the rest.
    return rows.size() > 2 ? headed_table(std::move(rows), "lrrr", 4, terminal) : "";
}

std::string text_if(const auto& value) { return value ? std::to_string(*value) : ""; }
std::string time_if(const std::optional<int64_t>& ns) { return ns ? duration_text(*ns) : ""; }

std::string rate_of(const RequestRow& row) {
    const std::optional<double> rate = row.tokens_per_second();
    return rate ? three_digits(*rate) : "";
}

std::string prompt_of(const RequestRow& row) {
    if (!row.prompt_tokens) return "";
    std::string text = fmt::format("{} from the cache, and {} processed",
                                   counted(row.cached_tokens.value_or(0), "token"), *row.prompt_tokens);
    if (row.repeated_tokens == 0) return text;
    return text +
           fmt::format(
               ". The engine had processed {} of those before: the prompt stopped matching the cache at token {}",
               row.repeated_tokens, row.cached_tokens.value_or(0));
}

std::string causes_table(const RequestRow& row) {
    std::vector<size_t> order(wait_names.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return row.waits[i]; });
    Rows rows;
    for (const size_t i : order) {
        if (row.waits[i] == 0) continue;
        const double share = static_cast<double>(row.waits[i]) / static_cast<double>(row.latency_ns());
        rows.push_back({std::string{wait_text(static_cast<Wait>(i))}, duration_text(row.waits[i]),
                        percent_text(share, 1), bar(share, 24)});
    }
    return table(rows, "lrrl", 4);
}

}  // namespace

std::string request_list_text(const Report& report, const Terminal& terminal) {
    if (report.requests.empty()) return "No requests were recorded.\n";
    Rows rows{{"request", "lane", "arrival", "slot", "queue", "cached", "processed", "first token", "out", "tokens/s",
               "longest stall", "", "ended"}};
    for (const RequestRow& row : report.requests) {
        const std::string first_token = time_if(row.first_token_ns());
        rows.push_back(
            {std::to_string(rows.size() - 1), report.lanes.size() > 1 ? std::to_string(row.lane) : "",
             row.has_arrival ? fmt::format("{:.3f} s", static_cast<double>(row.arrival.ns - report.origin_ns) / 1e9)
                             : "",
             text_if(row.slot), time_if(row.queue_ns()), text_if(row.cached_tokens), text_if(row.prompt_tokens),
             (row.hides_queue && !first_token.empty() ? "≥" : "") + first_token, std::to_string(row.output_tokens),
             rate_of(row), row.stall_ns != 0 ? duration_text(row.stall_ns) : "",
             std::string{row.stall_ns != 0 ? name_of(row.stall_cause) : ""}, std::string{ending_of(row)}});
    }
    return headed_table(std::move(rows), "rrrrrrrrrrrll", 0, terminal);
}

std::string request_detail_text(const Report& report, size_t number, const Terminal& terminal) {
    const RequestRow& row = report.requests[number];
    std::string heading = fmt::format("{} in {}", counted(row.output_tokens, "token"), duration_text(row.latency_ns()));
    if (row.slot) heading += fmt::format(", in slot {}", *row.slot);
    if (!ending_of(row).empty()) heading += row.has_ended ? fmt::format("; ended: {}", ending_of(row)) : "; not ended";
    std::string out = terminal.wrapped(terminal.bold(fmt::format("request {} ", number)), heading);
    const auto add = [&](std::string_view label, const std::string& text) {
        if (!text.empty()) out += terminal.wrapped(fmt::format("  {:<16}", label), text);
    };
    add("arrival", row.has_arrival ? fmt::format("{:.3f} s into the recording",
                                                 static_cast<double>(row.arrival.ns - report.origin_ns) / 1e9)
                                   : "before the recording began, so its first part is missing");
    std::string queue = row.hides_queue ? "not seen, and left out of these times" : time_if(row.queue_ns());
    if (row.without_slot_ns != 0) queue += ", with every slot taken for " + duration_text(row.without_slot_ns);
    if (row.without_cache_ns != 0) queue += ", with the cache full for " + duration_text(row.without_cache_ns);
    add("queue", queue);
    add("prompt", prompt_of(row));
    add("first token", (row.hides_queue && row.first_token_ns() ? "at least " : "") + time_if(row.first_token_ns()));
    add("then", rate_of(row).empty() ? "" : rate_of(row) + " tokens/s");
    add("preempted", row.preemptions != 0 ? counted(row.preemptions, "time") : "");
    if (row.stall_ns != 0) {
        add("longest stall", fmt::format("{}, mostly for {}. See --step {}", duration_text(row.stall_ns),
                                         wait_text(row.stall_cause), row.stall.step));
    }
    if (row.start.is_known()) add("steps", fmt::format("--range {}:{}", row.start.step, row.end.step));
    return out + "  its time went to\n" + causes_table(row);
}

std::string requests_text(const LaneReport& lane, const RequestReport& report, const Terminal& terminal) {
    std::string summary = fmt::format("{}, {}{}", counted(report.requests, "request"),
                                      report.output_is_bound ? "at most " : "", counted(report.output_tokens, "token"));
    if (report.requests == 1 && report.first_token_ns) {
        summary += ", the first after " + duration_text(report.first_token_ns->max);
        if (report.leaves_out_queue) summary += " and any wait in the engine's queue";
    }
    if (report.failed != 0) summary += fmt::format("; {} failed", counted(report.failed, "request"));
    if (report.cancelled != 0) summary += fmt::format("; {} cancelled", counted(report.cancelled, "request"));
    std::string out = terminal.wrapped(terminal.bold("requests     "), summary);
    size_t rank = 0;
    for (const Finding* finding : serving_findings(lane)) out += finding_text(*finding, {}, ++rank, true, terminal);
    if (report.requests != 1 || !report.first_token_ns) {
        out += quantile_line("first token", report.first_token_ns, terminal);
        if (report.leaves_out_queue && report.first_token_ns) {
            out += terminal.wrapped(std::string(18, ' '), "at least: any wait in the engine's queue is left out");
        }
        constexpr int64_t shortest_queue_ns = 1'000'000;
        if (report.queue_ns && report.queue_ns->max >= shortest_queue_ns)
            out += quantile_line("  of it, queued", report.queue_ns, terminal);
        if (report.prompt_tokens != 0) {
            const auto all = static_cast<double>(report.cached_tokens + report.prompt_tokens);
            out += terminal.wrapped(
                fmt::format("  {:<16}", "prompts"),
                fmt::format(
                    "{} processed{}, and {} from the cache ({})", counted(report.prompt_tokens, "token"),
                    report.repeated_tokens != 0 ? fmt::format(" ({} of them again)", report.repeated_tokens) : "",
                    report.cached_tokens, percent_text(static_cast<double>(report.cached_tokens), all)));
        }
        out += quantile_line("per token", report.per_output_token_ns, terminal);
    }
    const std::string waits = waits_table(report, terminal);
    if (report.requests == 1 && waits.empty()) return out;
    return out + quantile_line("between tokens", report.inter_token_ns, terminal) + waits;
}

}  // namespace ptk
