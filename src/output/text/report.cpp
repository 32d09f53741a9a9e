#include "output/text/report.hpp"

#include <fmt/format.h>

#include "output/text/metrics.hpp"
#include "output/text/phase.hpp"
#include "output/text/requests.hpp"
#include "output/text/steps.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

/// More lanes than this are listed in brief, all but the main one.
constexpr size_t most_lanes_in_full = 4;

std::string lane_heading(const Report& report, const LaneReport& lane, const Terminal& terminal) {
    const Lane& described = report.catalog.lanes[lane.lane];
    const std::string& program = report.catalog.processes[described.process].program;
    std::vector<std::string> parts;
    if (!described.model.empty() && !program.empty()) parts.push_back(printable(program));
    if (report.lanes.size() > 1) parts.push_back(fmt::format("lane {}", lane.lane));
    if (described.role == Role::draft) parts.emplace_back("draft");
    if (!described.group.empty())
        parts.push_back(fmt::format("rank {} of {}", described.rank, printable(described.group)));
    for (const auto& [name, value] : described.settings) parts.push_back(printable(name) + '=' + printable(value));
    const std::string name = terminal.bold(printable(described.model.empty() ? program : described.model));
    return terminal.wrapped("", parts.empty() ? name : fmt::format("{} ({})", name, fmt::join(parts, ", ")));
}

std::string lane_text(const Report& report, size_t index, const ReportOptions& options, const Terminal& terminal) {
    const LaneReport& lane = report.lanes[index];
    const bool in_full =
        options.top || index == report.main_lane ||
        (report.lanes.size() <= most_lanes_in_full && report.catalog.lanes[lane.lane].role == Role::main);
    bool only_other = true;
    for (size_t i = 0; i < phase_count; ++i) only_other &= lane.phases[i].steps == 0 || i == index_of(Phase::other);

    std::string out = lane_heading(report, lane, terminal);
    std::string brief;
    for (size_t i = 0; i < phase_count; ++i) {
        const auto phase = static_cast<Phase>(i);
        if (lane.phases[i].steps == 0) continue;
        if (in_full && (phase != Phase::other || only_other || options.top)) {
            out += '\n' + phase_text(report.catalog, phase, lane.phases[i], options, terminal);
        } else {
            brief += phase_heading(phase, lane.phases[i], terminal);
        }
    }
    if (in_full && lane.requests) out += '\n' + requests_text(*lane.requests, terminal);
    return out + (in_full && !brief.empty() ? "\n" : "") + brief;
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
        notes.insert(notes.begin(), fmt::format("{}, {} in all, belonged to no step.", counted(rest.ops, "op"),
                                                duration_text(rest.op_ns)));
    }
    return notes;
}

std::string text_report(const Report& report, const ReportOptions& options, const Terminal& terminal) {
    std::vector<std::string> sections;
    if (report.detail) {
        sections.push_back(lane_heading(report, report.lanes.front(), terminal));
        sections.push_back(step_detail_text(report, terminal));
    } else {
        for (size_t i = 0; i < report.lanes.size(); ++i) sections.push_back(lane_text(report, i, options, terminal));
        if (options.steps) sections.push_back(step_list_text(report, terminal));
        sections.push_back(devices_text(report, terminal));
        sections.push_back(metrics_text(report.summary.metrics, options, terminal));
    }
    sections.push_back(remarks(report, terminal));
    std::erase(sections, "");
    return fmt::format("{}", fmt::join(sections, "\n"));
}

}  // namespace ptk
