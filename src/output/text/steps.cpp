#include "output/text/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/text/phase.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

std::string why_untimed(const StepRecord& step) {
    return step.incomplete ? "incomplete" : step.sampled_out ? "not timed" : "";
}

}  // namespace

std::string step_list_text(const Report& report, const Terminal& terminal) {
    Rows rows{{"step", "lane", "phase", "in", "out", "wall"}};
    for (const Line line : lines_by_rank) rows[0].emplace_back(name_of(line));
    rows[0].emplace_back("between");
    rows[0].emplace_back("");
    for (const StepRecord& step : report.steps) {
        rows.push_back({std::to_string(step.index), std::to_string(step.lane), std::string{name_of(step.phase)},
                        std::to_string(step.input_tokens), std::to_string(step.output_tokens),
                        duration_text(step.window.wall_ns())});
        for (const Line line : lines_by_rank) {
            rows.back().push_back(step.lines[line] != 0 ? duration_text(step.lines[line]) : "");
        }
        rows.back().push_back(step.window.between_ns != 0 ? duration_text(step.window.between_ns) : "");
        rows.back().push_back(why_untimed(step));
    }
    return report.steps.empty()
               ? ""
               : headed_table(std::move(rows), "rrlrrr" + std::string(line_count, 'r') + "rl", 2, terminal);
}

std::string step_detail_text(const Report& report, const Terminal& terminal) {
    const auto& [record, step, ledger] = *report.detail;
    const Catalog& catalog = report.catalog;
    const PhaseReport& phase = report.lanes.front().phases[index_of(record.phase)];
    std::string out =
        fmt::format("{}{}, {} in and {} out, {}{}\n", terminal.bold(fmt::format("step {:<8}", record.index)),
                    name_of(record.phase), counted(record.input_tokens, "token"), record.output_tokens,
                    duration_text(record.window.wall_ns()), record.timed() ? "" : ", " + why_untimed(record));
    out += ledger_text(catalog, phase, true, terminal) + counts_text(catalog, phase, 0, terminal);
    if (step.events.empty()) return out;

    Rows rows{{"start µs", "time", "where", "line", "name", "layer", "tensor", "weight", "type", "shape", "bytes"}};
    const auto on_first_track = [track = step.events[0].track](const Event& event) { return event.track == track; };
    const bool one_track = std::all_of(step.events.begin(), step.events.end(), on_first_track);
    for (const Event* event : in_time_order(step)) {
        const Site& site = catalog.sites[event->site];
        const Shape shape = event->shape != no_index ? step.shapes[event->shape] : Shape{};
        rows.push_back({fmt::format("{:.1f}", static_cast<double>(event->begin_ns - record.window.begin_ns) / 1e3),
                        duration_text(event->end_ns - event->begin_ns),
                        one_track ? "" : shortened(catalog.tracks[event->track].name, 20),
                        (event->flags & Event::in_flight) != 0 ? "in flight" : std::string{name_of(site.line)},
                        shortened(site.name, 48), site.layer < 0 ? "" : std::to_string(site.layer),
                        shortened(site.tensor, 32), shortened(site.weight, 40), printable(site.type),
                        extent_text(shape), shape.bytes != 0 ? bytes_text(static_cast<double>(shape.bytes)) : ""});
    }
    return out + '\n' + headed_table(std::move(rows), "rrlllrllllr", 2, terminal);
}

}  // namespace ptk
