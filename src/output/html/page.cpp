#include "output/html/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "output/diff/wording.hpp"
#include "output/html/assets.hpp"
#include "output/html/json.hpp"
#include "output/text/ranks.hpp"
#include "output/text/report.hpp"
#include "output/words/units.hpp"

namespace ptk {

std::string html::embeddable(const Json& json) {
    std::string out;
    for (const char c : dump(json, -1)) {
        out += c == '<' ? std::string_view{"\\u003c"} : std::string_view{&c, 1};
    }
    return out;
}

namespace {

using html::embeddable;
using html::shown;

struct Room {
    size_t lanes;
    /// Timelines fill what the rest leaves of `bytes`, up to `timeline_bytes`.
    size_t bytes;
    size_t timeline_bytes;
    size_t requests;
    size_t steps;
};
constexpr Room report_room{16, 4'400'000, 1'500'000, 10'000, 120'000};
constexpr Room diff_room{1, 2'100'000, 750'000, 0, 120'000};
constexpr size_t most_table_rows = 1000;

/// The main lane, and then the busiest.
std::vector<const LaneReport*> lanes_to_show(const Report& report, size_t most) {
    std::vector<const LaneReport*> lanes;
    lanes.reserve(report.lanes.size());
    for (const LaneReport& lane : report.lanes) lanes.push_back(&lane);
    const auto rank = [&](const LaneReport* lane) {
        int64_t wall_ns = 0;
        for (const PhaseReport& phase : lane->phases) wall_ns += phase.wall_ns;
        return std::pair{lane == &report.lanes[*report.main_lane], wall_ns};
    };
    std::stable_sort(lanes.begin(), lanes.end(), [&](auto a, auto b) { return rank(a) > rank(b); });
    lanes.resize(std::min(lanes.size(), most));
    return lanes;
}

Json lane_heading(const Catalog& catalog, uint32_t index) {
    const Lane& lane = catalog.lanes[index];
    Json json{{"id", index}, {"model", shown(lane.model)}, {"program", shown(catalog.processes[lane.process].program)}};
    json["role"] = name_of(lane.role);
    json["settings"] = Json::array();
    if (!lane.group.empty())
        json["settings"].push_back({"rank", shown(fmt::format("{} of {}", lane.rank, lane.group))});
    for (const auto& [name, value] : lane.settings) json["settings"].push_back({shown(name), shown(value)});
    return json;
}

Json requests_data(const RequestReport& requests) {
    Json rows = Json::array();
    const auto add = [&rows](std::string_view name, const std::optional<Quantiles>& ns) {
        if (ns) rows.push_back({name, ns->p50, ns->p90, ns->p99, ns->max});
    };
    add(requests.leaves_out_queue ? "time to first token, without the queue" : "time to first token",
        requests.first_token_ns);
    add("of it, queued", requests.queue_ns);
    add("time per output token", requests.per_output_token_ns);
    add("time between tokens", requests.inter_token_ns);
    return {{"count", requests.requests}, {"rows", rows}};
}

Json run_heading(const PageSource& source, const Report& report) {
    Json json{{"file", shown(source.name)}, {"command", source.command}};
    for (const char* key : {"notes", "losses", "facts", "devices", "lanes"}) json[key] = Json::array();
    if (!report.ranks.empty()) json["notes"].push_back(late_rank_text(report));
    for (const std::string& note : notes_of(report)) json["notes"].push_back(printable(note));
    for (const auto& [loss, count] : report.summary.losses) {
        if (count != 0) json["losses"].push_back({shown(loss), count});
    }
    for (const auto& [fact, value] : report.summary.facts) json["facts"].push_back({shown(fact), shown(value)});
    for (const DeviceReport& device : report.devices) {
        json["devices"].push_back({shown(device.name), device.ops, device.busy_ns, device.span_ns});
    }
    return json;
}

/// The steps that a phase would like to show, and where in the data they go.
struct Wish {
    size_t lane;
    size_t phase;
    std::vector<const KeptStep*> steps;
};

/// The phases take turns. The first has its typical and its slowest step whatever they cost.
void add_timelines(Json& run, const Catalog& catalog, const std::vector<Wish>& wishes, size_t bytes) {
    html::Timelines timelines{catalog};
    for (size_t turn = 0, added = 1; added != 0; ++turn) {
        added = 0;
        for (const Wish& wish : wishes) {
            if (turn >= wish.steps.size() || (timelines.bytes() >= bytes && (&wish != wishes.data() || turn > 1)))
                continue;
            run["lanes"][wish.lane]["phases"][wish.phase]["timelines"].push_back(timelines.add(*wish.steps[turn]));
            ++added;
        }
    }
    run.update(timelines.tables());
}

void thin_out(std::vector<const StepRecord*>& steps, size_t stride, const std::vector<const KeptStep*>& kept,
              const SlowSteps& slow) {
    if (stride <= 1) return;
    std::set<uint64_t> needed;
    for (const KeptStep* step : kept) needed.insert(step->record.index);
    for (const SlowStep& step : slow.slowest) needed.insert(step.index);
    size_t place = 0;
    std::erase_if(steps,
                  [&](const StepRecord* step) { return place++ % stride != 0 && !needed.contains(step->index); });
}

std::string run_data(const PageSource& source, const Report& report, const KeptSteps& kept, const Room& room) {
    std::map<std::pair<uint32_t, Phase>, std::vector<const StepRecord*>> records;
    for (const StepRecord& step : report.steps) records[{step.lane, step.phase}].push_back(&step);
    const std::vector<const LaneReport*> lanes = lanes_to_show(report, room.lanes);
    Json run = run_heading(source, report);
    if (lanes.size() < report.lanes.size()) {
        run["notes"].push_back(fmt::format("This page shows {} of the {} lanes.", lanes.size(), report.lanes.size()));
    }
    const size_t stride = (report.steps.size() + room.steps - 1) / room.steps;
    if (stride > 1) {
        run["notes"].push_back(
            fmt::format("To stay small, the charts of steps show the slowest and one in {}.", stride));
    }
    std::vector<Wish> wishes;
    for (const LaneReport* lane : lanes) {
        Json json = lane_heading(report.catalog, lane->lane);
        if (lane->load_ns != 0) json["settings"].push_back({"loaded in", duration_text(lane->load_ns)});
        if (lane->requests) json["requests"] = requests_data(*lane->requests);
        if (lane->requests && lane->requests->requests > 1 && room.requests != 0)
            json["requests"]["timeline"] = html::request_rows_json(report, lane->lane, room.requests / lanes.size());
        for (const Phase phase : phases_by_loss(*lane)) {
            const PhaseReport& totals = lane->phases[index_of(phase)];
            const KeptPhase& steps = kept.of(lane->lane, phase);
            Json data = html::phase_json(report.catalog, phase, totals, steps, most_table_rows / lanes.size());
            const std::vector<const KeptStep*> wanted = steps.by_priority(totals);
            std::vector<const StepRecord*>& listed = records[{lane->lane, phase}];
            thin_out(listed, stride, wanted, totals.slow);
            data["listed"] = listed.size();
            data["steps"] = html::steps_json(listed);
            data["timelines"] = Json::array();
            if (const KeptStep* typical = steps.typical(totals.step_ns.p50)) data["typical"] = typical->record.index;
            wishes.push_back({run["lanes"].size(), json["phases"].size(), wanted});
            json["phases"].push_back(std::move(data));
        }
        run["lanes"].push_back(std::move(json));
    }
    const size_t left = room.bytes - std::min(room.bytes, embeddable(run).size());
    add_timelines(run, report.catalog, wishes, std::min(left, room.timeline_bytes));
    return embeddable(run);
}

Json changes_json(const PhaseDiff& phase) {
    Json rows = Json::array();
    for (const ChangeRow& row : change_rows(phase, most_table_rows)) {
        const Change& change = *row.change;
        Json& json = rows.emplace_back(Json{{"name", shown(row.name)}, {"cells", row.cells}});
        json["group"] = kind_heading(phase, row.kind);
        json["is_op"] = row.kind == Measure::Kind::op;
        json["is_line"] = row.kind == Measure::Kind::line;
        json["significant"] = row.significant;
        if (!change.before || !change.after) continue;
        json["before"] = *change.before;
        json["after"] = *change.after;
        if (change.interval) json["interval"] = {change.interval->low, change.interval->high};
    }
    return {{"name", name_of(phase.phase)}, {"outcome", phase_outcome(phase)}, {"rows", rows}};
}

Json diff_json(const Diff& diff) {
    Json json{{"before", shown(runs_text(diff.sides.before))}, {"after", shown(runs_text(diff.sides.after))}};
    for (const char* key : {"settings", "gates", "warnings"}) json[key] = Json::array();
    for (const SettingChange& setting : diff.settings) {
        json["settings"].push_back(
            {shown(setting.name), shown(values_text(setting.before)), shown(values_text(setting.after))});
    }
    for (const GateResult& gate : diff.gates) {
        json["gates"].push_back(
            {{"failed", gate.failed}, {"undecided", gate.undecided}, {"text", printable(gate_outcome(diff, gate))}});
    }
    for (const std::string& warning : diff.warnings) json["warnings"].push_back(printable(warning));
    for (const PhaseDiff& phase : diff.phases) json["phases"].push_back(changes_json(phase));
    return json;
}

std::string page(std::string_view runs, const Json& diff) {
    Json lines;
    for (const Line line : lines_by_rank) {
        lines.push_back({{"name", name_of(line)}, {"colour", fmt::format("#{:06x}", rgb_of(line))}});
    }
    return fmt::format(R"({}{{"lines":{},"diff":{},"runs":[{}]}}{})", html::before_data, embeddable(lines),
                       embeddable(diff), runs, html::after_data);
}

}  // namespace

std::string report_page(const PageSource& source, const Report& report, const KeptSteps& kept) {
    return page(run_data(source, report, kept, report_room), nullptr);
}

std::string diff_page_run(const PageSource& source, const Report& report, const KeptSteps& kept) {
    return run_data(source, report, kept, diff_room);
}

const RunFigures& run_to_show(const Diff& diff, const std::vector<RunFigures>& side) {
    const PhaseDiff& main = diff.phases.front();
    std::multimap<double, const RunFigures*> by_time;
    for (const RunFigures& run : side) {
        by_time.emplace(run.phases[index_of(main.phase)].figures.at(main.changes.front().measure).value, &run);
    }
    return *std::next(by_time.begin(), static_cast<ptrdiff_t>((side.size() - 1) / 2))->second;
}

std::string diff_page(const Diff& diff, const std::string& before, const std::string& after) {
    return page(before + ',' + after, diff_json(diff));
}

}  // namespace ptk
