#include "output/text/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "analysis/findings/serving.hpp"
#include "output/text/metrics.hpp"
#include "output/text/outside.hpp"
#include "output/text/phase.hpp"
#include "output/text/ranks.hpp"
#include "output/text/requests.hpp"
#include "output/text/steps.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

/// More lanes than this are listed in brief, all but the main one.
constexpr size_t most_lanes_in_full = 4;
/// So is a phase with less than one part in this many of its lane's time.
constexpr int64_t parts_of_minor = 20;

/// A prebuilt engine has some twenty settings, of which these say most about its speed.
constexpr std::array<std::string_view, 4> leading_settings{"device", "layers_offloaded", "threads", "weight_type"};

std::string lane_heading(const Report& report, const LaneReport& lane, bool in_full, const Terminal& terminal) {
    const Lane& described = report.catalog.lanes[lane.lane];
    const std::string& program = report.catalog.processes[described.process].program;
    std::vector<std::string> parts;
    if (!described.model.empty() && !program.empty()) parts.push_back(printable(program));
    if (report.lanes.size() > 1) parts.push_back(fmt::format("lane {}", lane.lane));
    if (described.role == Role::draft) parts.emplace_back("draft");
    if (!described.group.empty())
        parts.push_back(fmt::format("rank {} of {}", described.rank, printable(described.group)));
    for (const auto& [name, value] : described.settings) {
        const bool leads = std::ranges::find(leading_settings, name) != leading_settings.end() && value != "0";
        if (in_full || leads || described.settings.size() <= 2 * leading_settings.size())
            parts.push_back(printable(name) + '=' + printable(value));
    }
    const std::string name = terminal.bold(printable(described.model.empty() ? program : described.model));
    const std::string loading = lane.load_ns != 0 ? ", loaded in " + duration_text(lane.load_ns) : "";
    return terminal.wrapped("",
                            (parts.empty() ? name : fmt::format("{} ({})", name, fmt::join(parts, ", "))) + loading);
}

bool has_only_other_steps(const LaneReport& lane) {
    return std::ranges::all_of(lane.phases, [&](const PhaseReport& phase) {
        return phase.steps == 0 || &phase == &lane.phases[index_of(Phase::other)];
    });
}

std::string lane_text(const Report& report, size_t index, const ReportOptions& options, const Terminal& terminal) {
    const LaneReport& lane = report.lanes[index];
    const bool in_full =
        options.shows_all() || index == report.main_lane ||
        (report.lanes.size() <= most_lanes_in_full && report.catalog.lanes[lane.lane].role == Role::main);
    if (is_seen_from_outside(report.catalog.lanes[lane.lane])) {
        return lane_heading(report, lane, false, terminal) + '\n' +
               outside_text(lane.phases[index_of(Phase::other)], terminal);
    }
    const bool only_other = has_only_other_steps(lane);

    int64_t all_ns = 0;
    for (size_t i = 0; i < phase_count; ++i) all_ns += i != index_of(Phase::other) ? lane.phases[i].elapsed_ns() : 0;

    std::string out = lane_heading(report, lane, options.shows_all(), terminal);
    const std::string requests = in_full && lane.requests ? '\n' + requests_text(lane, *lane.requests, terminal) : "";
    const bool requests_lead = !serving_findings(lane).empty();
    if (requests_lead) out += requests;
    std::string brief;
    for (const Phase phase : phases_by_loss(lane)) {
        const size_t i = index_of(phase);
        const bool is_minor =
            phase == Phase::other ? !only_other : lane.phases[i].elapsed_ns() < all_ns / parts_of_minor;
        if (in_full && (!is_minor || options.shows_all() || (phase != Phase::other && options.asks_for_more()))) {
            out += '\n' + phase_text(report.catalog, phase, lane.phases[i], options, terminal);
        } else {
            brief += phase_heading(phase, lane.phases[i], terminal);
        }
    }
    if (!requests_lead) out += requests;
    return out + (in_full && !brief.empty() ? "\n" : "") + brief;
}

/// A program that makes a context for each request has many lanes that differ in nothing. They get one summary, and the
/// main lane stands for them below it.
std::vector<std::string> lanes_text(const Report& report, const ReportOptions& options, const Terminal& terminal) {
    const auto kind_of = [&](const LaneReport& lane) {
        const Lane& described = report.catalog.lanes[lane.lane];
        return std::tie(described.model, described.role, described.group, described.rank, described.settings);
    };
    std::map<decltype(kind_of(LaneReport{})), std::vector<const LaneReport*>> kinds;
    for (const LaneReport& lane : report.lanes) kinds[kind_of(lane)].push_back(&lane);
    std::vector<std::string> sections;
    // A lane with no tokens, such as that of loading the weights, comes last.
    std::vector<size_t> order(report.lanes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](size_t i) { return !has_only_other_steps(report.lanes[i]); });
    for (const size_t i : order) {
        const std::vector<const LaneReport*>& like = kinds[kind_of(report.lanes[i])];
        const bool is_summed = like.size() > most_lanes_in_full && !options.shows_all();
        if (is_summed && like.front() == &report.lanes[i]) {
            LaneReport sum;
            for (const LaneReport* lane : like) {
                for (size_t phase = 0; phase < phase_count; ++phase) sum.phases[phase].add_rate_of(lane->phases[phase]);
            }
            const Lane& described = report.catalog.lanes[like.front()->lane];
            const std::string& name =
                described.model.empty() ? report.catalog.processes[described.process].program : described.model;
            std::string text = terminal.wrapped("", fmt::format("{}, {} like lanes in all (--full shows each)",
                                                                terminal.bold(printable(name)), like.size()));
            for (const Phase phase : phases_by_loss(sum))
                text += phase_heading(phase, sum.phases[index_of(phase)], terminal);
            sections.push_back(std::move(text));
        }
        if (!is_summed || i == report.main_lane) sections.push_back(lane_text(report, i, options, terminal));
    }
    return sections;
}

std::string devices_text(const Report& report, const Terminal& terminal) {
    std::string out;
    for (const DeviceReport& device : report.devices) {
        const auto busy_ns = static_cast<double>(device.busy_ns);
        const auto span_ns = static_cast<double>(device.span_ns);
        out += terminal.wrapped(
            "device   ", fmt::format("{}: {}, busy {} of {} {}", printable(device.name), counted(device.ops, "op"),
                                     duration_text(busy_ns), duration_text(span_ns), percent_text(busy_ns, span_ns)));
    }
    return out;
}

std::string remarks(const Report& report, const Terminal& terminal) {
    std::string out;
    if (report.lanes.empty()) out += "No steps were recorded.\n";
    for (const std::string& note : notes_of(report)) out += terminal.wrapped("note     ", printable(note));
    std::vector<std::string> losses;
    for (const auto& [name, count] : report.summary.losses) {
        if (count != 0) losses.push_back(fmt::format("{} {}", printable(name), count));
    }
    if (!losses.empty()) {
        const auto overrun = report.summary.losses.find(std::string{name_of(Loss::ring_overrun)});
        const bool advise = overrun != report.summary.losses.end() && overrun->second != 0;
        out += terminal.wrapped(terminal.bold("lost") + "     ",
                                fmt::format("{}.{}", fmt::join(losses, ", "),
                                            advise ? " Raise PERTOKEN_RING_KB, or record less with --every." : ""));
    }
    return out;
}

}  // namespace

std::vector<std::string> notes_of(const Report& report) {
    std::vector<std::string> notes = report.summary.notes;
    if (const Unattributed& rest = report.unattributed; rest.ops != 0) {
        const std::string others =
            rest.events > rest.ops ? fmt::format("and {} ", counted(rest.events - rest.ops, "other event")) : "";
        notes.insert(notes.begin(), fmt::format("{}, {} in all, {}belonged to no step.", counted(rest.ops, "op"),
                                                duration_text(rest.op_ns), others));
    }
    return notes;
}

std::string text_report(const Report& report, const ReportOptions& options, const Terminal& terminal) {
    std::vector<std::string> sections;
    if (report.detail) {
        sections.push_back(lane_heading(report, report.lanes.front(), true, terminal));
        sections.push_back(step_detail_text(report, terminal));
    } else if (options.request) {
        sections.push_back(request_detail_text(report, *options.request, terminal));
    } else {
        sections = lanes_text(report, options, terminal);
        sections.insert(sections.begin(), ranks_text(report, terminal));
        if (options.steps) sections.push_back(step_list_text(report, terminal));
        if (options.requests) sections.push_back(request_list_text(report, terminal));
        sections.push_back(devices_text(report, terminal));
        sections.push_back(metrics_text(report.summary.metrics, options, terminal));
    }
    sections.push_back(remarks(report, terminal));
    std::erase(sections, "");
    return fmt::format("{}", fmt::join(sections, "\n"));
}

}  // namespace ptk
