#include "analysis/diff/run_figures.hpp"

#include <algorithm>

#include "analysis/findings/limit.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

using Kind = Measure::Kind;

template <class Of>
std::vector<double> column(const std::vector<Batch>& batches, Of of) {
    std::vector<double> values;
    values.reserve(batches.size());
    for (const Batch& batch : batches) values.push_back(static_cast<double>(of(batch)));
    return values;
}

std::map<Measure, std::vector<double>> op_columns(const Catalog& catalog, const std::vector<Batch>& batches,
                                                  Grouping grouping) {
    std::map<Measure, std::vector<double>> columns;
    for (size_t i = 0; i < batches.size(); ++i) {
        std::vector<SiteTotals> sites;
        sites.reserve(batches[i].site_ns.size());
        for (const auto& [key, ns] : batches[i].site_ns) sites.push_back({{.total_ns = ns}, key.first, key.second});
        for (const Row& row : group_ops(catalog, sites, grouping)) {
            std::vector<double>& values = columns[{Kind::op, row.name, row.device}];
            values.resize(batches.size());
            values[i] = static_cast<double>(row.total_ns);
        }
    }
    return columns;
}

/// Of a phase's first `count` steps.
Quantiles step_quantiles(const Report& run, uint32_t lane, Phase phase, uint64_t count) {
    std::vector<int64_t> walls;
    for (const StepRecord& step : run.steps) {
        if (step.lane == lane && step.phase == phase && walls.size() < count) walls.push_back(step.window.wall_ns());
    }
    return quantiles_of(std::move(walls));
}

PhaseFigures phase_figures(const Report& run, const LaneReport& lane, Phase phase, const std::vector<Batch>& batches,
                           Grouping grouping) {
    const Catalog& catalog = run.catalog;
    const PhaseReport& report = lane.phases[index_of(phase)];
    PhaseFigures out;
    for (const Batch& batch : batches) {
        out.steps += batch.steps;
        out.tokens += batch.tokens;
    }
    const Quantiles step_ns = step_quantiles(run, lane.lane, phase, out.steps);
    const auto steps = column(batches, [](const Batch& batch) { return batch.steps; });
    const auto timed_steps = column(batches, [](const Batch& batch) { return batch.timed_steps; });
    const auto units = out.tokens != 0 ? column(batches, [](const Batch& batch) { return batch.tokens; }) : steps;
    const auto walls = column(batches, [](const Batch& batch) { return batch.wall_ns; });

    const auto betweens = column(batches, [](const Batch& batch) { return batch.between_ns; });
    const auto elapsed = column(batches, [](const Batch& batch) { return batch.wall_ns + batch.between_ns; });
    // Of steps with no phase, nothing says whether work was waiting between them.
    if (phase != Phase::other) out.figures[{Kind::line, "between_steps"}] = ratio_of(betweens, steps);
    Figure& time = out.figures[{Kind::time, "time"}] = ratio_of(elapsed, units);
    time.value += static_cast<double>(report.draft_ns) / static_cast<double>(out.tokens != 0 ? out.tokens : out.steps);
    out.figures[{Kind::step, "mean"}] = ratio_of(walls, steps);
    out.figures[{Kind::step, "p50"}] = {static_cast<double>(step_ns.p50)};
    out.figures[{Kind::step, "p99"}] = {static_cast<double>(step_ns.p99)};
    for (size_t line = 0; line < line_count; ++line) {
        if (!report.measured(static_cast<Line>(line))) continue;
        out.figures[{Kind::line, std::string{line_names[line]}}] =
            ratio_of(column(batches, [line](const Batch& batch) { return batch.lines[line]; }), timed_steps);
    }
    for (uint32_t count = 0; count < report.counts.size(); ++count) {
        if (!report.counts[count]) continue;
        const auto amount = [count](const Batch& batch) {
            return batch.counts.contains(count) ? batch.counts.at(count) : 0;
        };
        out.figures[{Kind::count, catalog.counts[count]}] = ratio_of(column(batches, amount), units);
    }
    for (const auto& [op, amounts] : op_columns(catalog, batches, grouping)) {
        out.figures[op] = ratio_of(amounts, timed_steps);
    }
    return out;
}

std::map<std::string, std::string> settings_of(const Report& report, const Lane& main) {
    std::map<std::string, std::string> settings = main.settings;
    settings.insert(report.summary.facts.begin(), report.summary.facts.end());
    // These are measured, and so never quite the same twice.
    for (const char* fact : {memory_bandwidth_fact, disturbed_bandwidth_fact, neighbour_fact}) settings.erase(fact);
    const auto add = [&settings](const std::string& name, const std::string& value) {
        if (!value.empty()) settings.try_emplace(name, value);
    };
    add("model", main.model);
    // A trace that names no program calls it by its pid, which is no setting.
    const Process& process = report.catalog.processes[main.process];
    if (process.program != "process " + std::to_string(process.pid)) add("program", process.program);
    for (const LaneReport& lane : report.lanes) {
        const Lane& described = report.catalog.lanes[lane.lane];
        if (described.role == Role::draft) add("draft_model", described.model);
    }
    std::string devices;
    for (const DeviceReport& device : report.devices) devices += (devices.empty() ? "" : ", ") + device.name;
    add("devices", devices);
    return settings;
}

/// Ranks wait for each other, so which is the busiest changes from run to run. The first is the same in all.
size_t compared_lane(const Report& report, size_t busiest) {
    if (report.ranks.empty()) return busiest;
    const auto first = std::ranges::find_if(report.lanes, [&](const LaneReport& lane) {
        const Lane& described = report.catalog.lanes[lane.lane];
        return described.role == Role::main && described.rank == report.ranks.front().rank;
    });
    return first != report.lanes.end() ? static_cast<size_t>(first - report.lanes.begin()) : busiest;
}

}  // namespace

RunFigures figures_of(std::string name, const Report& report, const StepBatches& batches, Grouping grouping) {
    if (!report.main_lane) throw Error(name + " has no steps to compare");
    const Catalog& catalog = report.catalog;
    const LaneReport& lane = report.lanes[compared_lane(report, *report.main_lane)];
    RunFigures run{.name = std::move(name), .settings = settings_of(report, catalog.lanes[lane.lane])};
    if (catalog.unix_offset_ns != no_time &&
        __builtin_add_overflow(catalog.unix_offset_ns, report.steps.front().window.begin_ns, &run.start_ns)) {
        run.start_ns = no_time;
    }
    if (!report.ranks.empty()) run.rank = catalog.lanes[lane.lane].rank;
    run.losses = report.summary.losses;
    std::erase_if(run.losses, [](const auto& loss) { return loss.second == 0; });
    for (size_t i = 0; i < phase_count; ++i) {
        const auto phase = static_cast<Phase>(i);
        if (lane.phases[i].steps == 0) continue;
        run.phases[i] = phase_figures(report, lane, phase, batches.of(lane.lane, phase), grouping);
    }
    return run;
}

}  // namespace ptk
