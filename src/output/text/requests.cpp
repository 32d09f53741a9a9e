#include "output/text/requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "output/words/units.hpp"

namespace ptk {
namespace {

constexpr std::array<std::string_view, wait_names.size()> wait_texts{
    "its own steps", "steps shared with another's prefill", "another's prefill", "other requests' steps", "drafting",
    "between steps"};

std::string quantile_line(std::string_view label, const std::optional<Quantiles>& values, const Terminal& terminal) {
    if (!values) return "";
    return terminal.wrapped(fmt::format("  {:<16}", label), quantiles_text(*values));
}

std::string waits_table(const RequestReport& report, const Terminal& terminal) {
    const auto total = static_cast<double>(std::accumulate(report.waits.begin(), report.waits.end(), int64_t{0}));
    Rows rows{{"", "mean", "share", "in the longest"}};
    for (size_t i = 0; i < wait_texts.size(); ++i) {
        if (report.waits[i] == 0) continue;
        const auto part = static_cast<double>(report.waits[i]);
        rows.push_back({std::string{wait_texts[i]}, duration_text(part / static_cast<double>(report.gaps)),
                        percent_text(part, total), report.longest[i] != 0 ? duration_text(report.longest[i]) : ""});
    }
    // One request alone waits for nothing else, and its ledger says the rest.
    return rows.size() > 2 ? headed_table(std::move(rows), "lrrr", 4, terminal) : "";
}

}  // namespace

std::string requests_text(const RequestReport& report, const Terminal& terminal) {
    std::string summary = fmt::format("{}, {}{}", counted(report.requests, "request"),
                                      report.output_is_bound ? "at most " : "", counted(report.output_tokens, "token"));
    if (report.requests == 1 && report.first_token_ns) {
        summary += ", the first after " + duration_text(report.first_token_ns->max);
        if (report.leaves_out_queue) summary += " and any wait in the engine's queue";
    }
    std::string out = terminal.wrapped(terminal.bold("requests     "), summary);
    if (report.requests != 1 || !report.first_token_ns) {
        out += quantile_line("first token", report.first_token_ns, terminal);
        if (report.leaves_out_queue && report.first_token_ns) {
            out += terminal.wrapped(std::string(18, ' '), "at least: any wait in the engine's queue is left out");
        }
        out += quantile_line("per token", report.per_output_token_ns, terminal);
    }
    const std::string waits = waits_table(report, terminal);
    if (report.requests == 1 && waits.empty()) return out;
    return out + quantile_line("between tokens", report.inter_token_ns, terminal) + waits;
}

}  // namespace ptk
