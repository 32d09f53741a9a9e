#include "output/monitoring/top_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/diff/diff.hpp"
#include "output/text/phase.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

constexpr size_t shown_ops = 3;

/// The phase of the main lane that says most about the engine.
struct Focus {
    const PhaseReport* report = nullptr;
    Phase phase = Phase::other;
    std::string model;
};

Focus focus_of(const EngineView& engine) {
    if (engine.report == nullptr || !engine.report->main_lane) return {};
    const LaneReport& lane = engine.report->lanes[*engine.report->main_lane];
    for (const Phase phase : phases_by_weight) {
        const PhaseReport& report = lane.phases[index_of(phase)];
        if (report.steps != 0) return {&report, phase, engine.report->catalog.lanes[lane.lane].model};
    }
    return {};
}

std::string_view label_of(const Series& series, std::string_view name) {
    const auto label = std::ranges::find(series.labels, name, &Label::name);
    return label != series.labels.end() ? label->value : "";
}

std::string rate_text(double rate) { return rate == 0 ? "0" : three_digits(rate); }
std::string_view state_of(const EngineView& engine) {
    return engine.ended                                                         ? "ended"
           : engine.stale && !engine.in_step && engine.rates.output_tokens == 0 ? "idle"
                                                                                : "busy";
}
std::string_view bound_of(const PhaseReport& report) { return report.verdict.bound_name().value_or("unknown"); }

/// An engine that does not show its progress tells of a prompt's tokens only when its step ends.
bool knows_prompt_rate(const EngineView& engine) {
    return engine.rates.has_tokens && (!engine.prompt || engine.rates.prompt_tokens != 0);
}

std::optional<double> progress_of(const EngineView& engine) {
    if (!engine.prompt || engine.rates.step_progress_tokens == 0) return std::nullopt;
    return std::min(engine.rates.step_progress_tokens / engine.prompt->tokens, 1.0);
}

/// The lines side by side. Without colour, each is drawn with its initial. Dots are the time between steps.
std::string ledger_bar(const PhaseReport& report, size_t width, const Terminal& terminal) {
    std::string out;
    int64_t sum_ns = 0;
    long drawn = 0;
    if (report.timed_wall_ns <= 0) return out;
    for (const Line line : lines_by_rank) {
        sum_ns += report.lines[line];
        const long end = std::lround(share_of_time(report, sum_ns) * static_cast<double>(width));
        std::string part;
        for (; drawn < end; ++drawn) part += terminal.colour ? "█" : name_of(line).substr(0, 1);
        if (!part.empty()) out += terminal.coloured(line, part);
    }
    return out + std::string(width - std::min(width, static_cast<size_t>(drawn)), '.');
}

std::string overview(const std::vector<EngineView>& engines, const Terminal& terminal) {
    const bool wide = terminal.width >= 100;
    Rows rows{{"engine", "pid", wide ? "model" : "", "tokens/s", wide ? "prompt/s" : "", "p50", wide ? "p99" : "",
               "ledger", "bound"}};
    for (std::string& cell : rows[0]) cell = terminal.dim(cell);
    for (const EngineView& engine : engines) {
        const Focus focus = focus_of(engine);
        const bool busy = focus.report != nullptr && !engine.stale && !engine.ended;
        rows.push_back({shortened(engine.name.shown(), wide ? 16 : 12), std::to_string(engine.name.pid),
                        wide ? shortened(focus.model, terminal.width - 86) : "",
                        terminal.bold(engine.rates.has_tokens ? rate_text(engine.rates.output_tokens) : "unknown"),
                        wide && knows_prompt_rate(engine) ? rate_text(engine.rates.prompt_tokens) : "",
                        busy ? duration_text(focus.report->step_ns.p50) : "",
                        busy && wide ? duration_text(focus.report->step_ns.p99) : "",
                        busy ? ledger_bar(*focus.report, wide ? 12 : 8, terminal) : "",
                        std::string{busy ? bound_of(*focus.report) : state_of(engine)}});
    }
    return table(rows, "lrlrrrrll", 0);
}

std::string detail(const EngineView& engine, const Terminal& terminal) {
    const Focus focus = focus_of(engine);
    std::string out = terminal.wrapped(
        "", fmt::format("{} (pid {}, process {}){}{}", terminal.bold(printable(engine.name.shown())), engine.name.pid,
                        engine.name.process, focus.model.empty() ? "" : ' ' + printable(focus.model),
                        focus.report == nullptr ? ": no steps yet"
                        : engine.stale          ? ": its last steps"
                                                : ""));
    if (engine.prompt) {
        const std::optional<double> done = progress_of(engine);
        out += labelled(terminal, "prompt",
                        fmt::format("{} for {} so far{}", counted(engine.prompt->tokens, "token"),
                                    duration_text(engine.prompt->elapsed_ns),
                                    done ? fmt::format(": {} {}", percent_text(*done, 1), bar(*done, 24)) : ""));
    }
    if (const double waiting = engine.rates.waiting_requests.value_or(0); waiting > 0)
        out += labelled(terminal, "queue", counted(static_cast<uint64_t>(waiting), "request"));
    if (focus.report != nullptr) {
        out += phase_text(engine.report->catalog, focus.phase, *focus.report, {.top = shown_ops}, terminal);
    }
    if (const Throughput& rates = engine.rates; rates.has_reads) {
        out += fmt::format("  {:<11}{}/s in {} reads/s, {} failed/s\n", "reading", bytes_text(rates.read_bytes),
                           rate_text(rates.reads), rate_text(rates.failed_reads));
    }
    if (engine.losses != 0)
        out += fmt::format("  {:<11}{} since it started\n", "lost", counted(engine.losses, "record"));
    return out;
}

std::string quoted_text(std::string_view text) {
    std::string out = "\"";
    for (const char c : printable(text)) out += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return out + '"';
}

}  // namespace

Throughput Throughput::of(const MetricSet& metrics) {
    Throughput totals;
    for (const Series& series : metrics.series()) {
        const std::string_view name = series.family->name;
        if (!name.starts_with(own_metric_prefix) || label_of(series, "role") == name_of(Role::draft)) continue;
        const auto value = static_cast<double>(series.counter);
        const std::string_view phase = label_of(series, "phase");
        if (name == "pertoken_output_tokens") totals.output_tokens += value;
        if (name == "pertoken_input_tokens" && (phase == "prefill" || phase == "mixed")) totals.prompt_tokens += value;
        if (name == "pertoken_step_progress_tokens") {
            totals.prompt_tokens += series.gauge;
            totals.step_progress_tokens += series.gauge;
            totals.has_tokens |= series.gauge != 0;
        }
        if (name == "pertoken_requests_waiting")
            totals.waiting_requests = totals.waiting_requests.value_or(0) + series.gauge;
        totals.has_tokens |= (name == "pertoken_output_tokens" || name == "pertoken_input_tokens") && value != 0;
        if (name == "pertoken_completed_reads" || name == "pertoken_failed_reads") totals.reads += value;
        if (name == "pertoken_failed_reads") totals.failed_reads += value;
        if (name == "pertoken_read_bytes") totals.read_bytes += value;
        totals.has_reads |= name == "pertoken_read_bytes";
    }
    return totals;
}

Throughput Throughput::per_second_since(const Throughput& earlier, double seconds) const {
    const auto rate = [&](double Throughput::*total) {
        return seconds > 0 ? rise(earlier.*total, this->*total) / seconds : 0;
    };
    return {rate(&Throughput::output_tokens),
            rate(&Throughput::prompt_tokens),
            has_tokens,
            step_progress_tokens,
            waiting_requests,
            has_reads,
            rate(&Throughput::reads),
            rate(&Throughput::failed_reads),
            rate(&Throughput::read_bytes)};
}

std::string top_screen(const std::vector<EngineView>& engines, const Terminal& terminal) {
    std::string out = overview(engines, terminal);
    for (const EngineView& engine : engines) out += '\n' + detail(engine, terminal);
    return out;
}

std::string top_line(const EngineView& engine) {
    const Focus focus = focus_of(engine);
    const Throughput& rates = engine.rates;
    const auto token_rate = [&](double rate) { return rates.has_tokens ? fmt::format("{:.1f}", rate) : "unknown"; };
    std::string out = fmt::format(
        "service={} pid={} process={} state={} tokens_per_second={} prompt_tokens_per_second={}",
        quoted_text(engine.name.shown()), engine.name.pid, engine.name.process, state_of(engine),
        token_rate(rates.output_tokens), knows_prompt_rate(engine) ? token_rate(rates.prompt_tokens) : "unknown");
    if (!focus.model.empty()) out += " model=" + quoted_text(focus.model);
    if (engine.prompt) out += fmt::format(" prompt_step_tokens={}", engine.prompt->tokens);
    if (const auto done = progress_of(engine)) out += fmt::format(" prompt_done={:.0f}%", 100 * *done);
    if (rates.waiting_requests) out += fmt::format(" waiting={:.0f}", *rates.waiting_requests);
    if (rates.has_reads)
        out += fmt::format(" reads_per_second={:.1f} read_bytes_per_second={:.0f}", rates.reads, rates.read_bytes);
    if (engine.losses != 0) out += fmt::format(" losses={}", engine.losses);
    if (focus.report == nullptr || engine.stale) return out + '\n';

    const PhaseReport& report = *focus.report;
    out += fmt::format(" phase={} p50_ms={:.3f} p99_ms={:.3f}", name_of(focus.phase),
                       static_cast<double>(report.step_ns.p50) / 1e6, static_cast<double>(report.step_ns.p99) / 1e6);
    if (report.most_sequences > 1) {
        out +=
            fmt::format(" batch={:.1f}", static_cast<double>(report.sequences) / static_cast<double>(report.batches));
        if (const auto each = tokens_per_second_each(focus.phase, report))
            out += fmt::format(" tokens_per_second_each={:.1f}", *each);
    }
    for (const Line line : lines_by_rank) {
        if (report.lines[line] == 0) continue;
        out += fmt::format(" {}={:.1f}%", name_of(line), 100 * share_of_time(report, report.lines[line]));
    }
    if (report.between_ns != 0) {
        out += fmt::format(" between_steps={:.1f}%", 100 * static_cast<double>(report.between_ns) /
                                                         static_cast<double>(report.wall_ns + report.between_ns));
    }
    for (const auto& [state, ns] : worker_states(report.workers)) {
        out += fmt::format(" {}={:.1f}%", state,
                           100 * static_cast<double>(ns) / static_cast<double>(report.workers.op_ns));
    }
    const std::vector<Row> ops = group_ops(engine.report->catalog, report.sites, Grouping::op);
    if (!ops.empty()) out += " top_op=" + quoted_text(ops.front().name);
    return out + fmt::format(" bound={}\n", bound_of(report));
}

}  // namespace ptk
