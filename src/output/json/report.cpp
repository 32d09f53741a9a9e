#include "output/json/report.hpp"

#include <cmath>

#include "analysis/report/ranks.hpp"
#include "core/metrics/metric_json.hpp"
#include "output/json/findings.hpp"
#include "output/json/json.hpp"
#include "output/json/requests.hpp"

namespace ptk {
namespace {

Json lines_json(const LineTimes& times, uint64_t lines) {
    Json json = Json::object();
    for (size_t i = 0; i < line_count; ++i) {
        if ((lines & bit_of(i)) != 0) json[line_names[i]] = times[i];
    }
    return json;
}

void add_workers(Json& json, const WorkerTimes& workers) {
    for (const auto& [state, ns] : worker_states(workers)) json["workers_ns"][state] = ns;
}

Json cpus_json(const CpuUse& use) {
    Json json{{"threads", use.threads}, {"allowed", use.allowed}, {"running", use.running},
              {"waiting", use.waiting}, {"stolen", use.stolen},   {"throttled", use.throttled},
              {"others", use.others}};
    if (!use.has_stolen) json.erase("stolen");
    if (use.quota > 0) json["quota"] = use.quota;
    return json;
}

Json rows_json(const std::vector<Row>& rows, const WorkerTimes& workers = {}) {
    Json list = Json::array();
    for (const Row& row : rows) {
        Json& json = list.emplace_back();
        json["name"] = row.name;
        if (row.line != Line::op) json["line"] = name_of(row.line);
        json["device"] = row.device;
        json["count"] = row.count;
        json["total_ns"] = row.total_ns;
        json["run_ns"] = row.run_ns;
        if (row.bytes != 0) json["bytes"] = row.bytes;
        if (row.flops != 0) json["flops"] = row.flops;
        if (row.device == "cpu" && workers.is_known()) add_workers(json, workers.part(row.total_ns, row.barrier_ns));
    }
    return list;
}

Json phase_json(const Catalog& catalog, Phase phase, const PhaseReport& report, Grouping grouping) {
    Json json;
    json["steps"] = report.steps;
    json["input_tokens"] = report.input_tokens;
    json["output_tokens"] = report.output_tokens;
    if (report.output_is_bound) json["bounds"]["output_tokens"] = "upper";
    if (report.output_is_floor) json["bounds"]["output_tokens"] = "lower";
    json["wall_ns"] = report.wall_ns;
    json["between_ns"] = report.between_ns;
    json["span_ns"] = report.span_ns;
    json["backlog_ns"] = report.backlog_ns;
    if (report.draft_ns != 0) json["draft_ns"] = report.draft_ns;
    if (const auto rate = tokens_per_second(phase, report)) json["tokens_per_second"] = *rate;
    if (const auto rate = tokens_per_second_each(phase, report)) json["tokens_per_second_each"] = *rate;
    if (report.batches != 0) {
        json["sequences"] = {{"mean", static_cast<double>(report.sequences) / static_cast<double>(report.batches)},
                             {"max", report.most_sequences}};
    }
    json["step_ns"] = quantiles_json(report.step_ns);
    json["timed_steps"] = report.timed_steps;
    json["timed_wall_ns"] = report.timed_wall_ns;
    json["ledger_ns"] = lines_json(report.lines, report.measured_lines);
    json["hidden_ns"] = lines_json(report.hidden, report.measured_lines & ~bit_of(Line::op) & ~bit_of(Line::gap));
    json["counts"] = Json::object();
    for (size_t i = 0; i < report.counts.size(); ++i) {
        if (report.counts[i]) json["counts"][catalog.counts[i]] = *report.counts[i];
    }
    json["unmeasured"] = Json::array();
    for (size_t i = 0; i < line_count; ++i) {
        if (!report.measured(static_cast<Line>(i))) json["unmeasured"].push_back(line_names[i]);
    }
    json["ops"] = rows_json(group_ops(catalog, report.sites, Grouping::op), report.workers);
    if (grouping != Grouping::op)
        json["grouped_ops"] = rows_json(group_ops(catalog, report.sites, grouping), report.workers);
    json["spans"] = rows_json(group_spans(catalog, report.sites));
    json["between"] = rows_json(between_rows(catalog, report));
    add_workers(json, report.workers);
    if (report.cpu_use.ns > 0) json["cpus"] = cpus_json(report.cpu_use);
    if (const auto& overhead = report.overhead) {
        json["overhead"] = {{"pairs", overhead->pairs},
                            {"share", overhead->share.value},
                            {"low", overhead->share.low},
                            {"high", overhead->share.high}};
    }
    const auto bound = report.verdict.bound_name();
    json["verdict"]["bound"] = bound ? Json(*bound) : Json();
    add_findings_json(json, report);
    return json;
}

Json lane_json(const Catalog& catalog, const LaneReport& lane, Grouping grouping) {
    const Lane& described = catalog.lanes[lane.lane];
    const Process& process = catalog.processes[described.process];
    Json json{{"id", lane.lane}, {"model", described.model}, {"role", name_of(described.role)}};
    if (!described.group.empty()) {
        json["group"] = described.group;
        json["rank"] = described.rank;
    }
    json["program"] = process.program;
    json["pid"] = process.pid;
    json["settings"] = described.settings;
    if (lane.load_ns != 0) json["load_ns"] = lane.load_ns;
    if (lane.requests) json["requests"] = requests_json(lane, *lane.requests);
    json["phases"] = Json::object();
    for (size_t i = 0; i < phase_count; ++i) {
        if (lane.phases[i].steps == 0) continue;
        json["phases"][phase_names[i]] = phase_json(catalog, static_cast<Phase>(i), lane.phases[i], grouping);
    }
    return json;
}

Json events_json(const Catalog& catalog, const StepDetail& detail) {
    Json list = Json::array();
    for (const Event* event : in_time_order(detail.step)) {
        const Site& site = catalog.sites[event->site];
        const Track& track = catalog.tracks[event->track];
        Json& json = list.emplace_back();
        json["name"] = site.name;
        json["line"] = name_of(site.line);
        json["device"] = device_of(track);
        json["track"] = track.name;
        json["begin_ns"] = event->begin_ns - detail.record.window.begin_ns;
        json["run_ns"] = event->end_ns - event->begin_ns;
        if ((event->flags & Event::in_flight) != 0) json["in_flight"] = true;
        if (site.layer >= 0) json["layer"] = site.layer;
        if (!site.tensor.empty()) json["tensor"] = site.tensor;
        if (!site.weight.empty()) json["weight"] = site.weight;
        if (!site.type.empty()) json["type"] = site.type;
        if (event->shape == no_index) continue;
        const Shape& shape = detail.step.shapes[event->shape];
        if (shape.extent[0] != 0) json["shape"] = shape.extent;
        if (shape.bytes != 0) json["bytes"] = shape.bytes;
        if (shape.flops != 0) json["flops"] = shape.flops;
    }
    return list;
}

Json step_json(const Report& report, const StepRecord& step, uint64_t measured_lines) {
    Json json;
    json["index"] = step.index;
    json["lane"] = step.lane;
    json["phase"] = name_of(step.phase);
    json["input_tokens"] = step.input_tokens;
    json["output_tokens"] = step.output_tokens;
    if (step.context_is_known) json["context_tokens"] = step.context;
    if (step.sequences != 0) json["sequences"] = step.sequences;
    if (step.cache_use >= 0) json["cache_use"] = std::round(step.cache_use * 1e4) / 1e4;
    json["begin_ns"] = step.window.begin_ns - report.origin_ns;
    json["wall_ns"] = step.window.wall_ns();
    json["backlog_ns"] = step.window.backlog_ns;
    json["between_ns"] = step.window.between_ns;
    add_workers(json, step.workers);
    json["timed"] = step.timed();
    json["ledger_ns"] = lines_json(step.lines, step.timed() ? measured_lines : 0);
    if (report.detail) json["events"] = events_json(report.catalog, *report.detail);
    return json;
}

Json rank_json(const RankReport& rank) {
    Json json{{"rank", rank.rank}, {"timed_steps", rank.timed_steps}, {"timed_wall_ns", rank.timed_wall_ns}};
    json["ledger_ns"] = lines_json(rank.lines, rank.measured_lines);
    json["waits"] = Json::array();
    for (const auto& [other, totals] : rank.waits) {
        json["waits"].push_back({{"for_rank", other}, {"comm_ns", totals.total_ns}, {"run_ns", totals.run_ns}});
    }
    return json;
}

Json report_json(const Report& report, Grouping grouping) {
    Json json{{"schema", json_schema}};
    for (const std::string_view name : loss_names) json["losses"][name] = 0;
    for (const auto& [name, count] : report.summary.losses) json["losses"][name] = count;
    json["notes"] = report.summary.notes;
    json["facts"] = report.summary.facts;
    json["lanes"] = Json::array();
    for (const LaneReport& lane : report.lanes) json["lanes"].push_back(lane_json(report.catalog, lane, grouping));
    Json phases = report.main_lane ? json["lanes"][*report.main_lane]["phases"] : Json::object();
    json["phases"] = std::move(phases);
    json["devices"] = Json::array();
    for (const DeviceReport& device : report.devices) {
        json["devices"].push_back(
            {{"name", device.name}, {"ops", device.ops}, {"busy_ns", device.busy_ns}, {"span_ns", device.span_ns}});
    }
    for (const RankReport& rank : report.ranks) json["ranks"].push_back(rank_json(rank));
    if (const std::optional<LateRank> late = late_rank_of(report.ranks)) json["late_rank"] = late->rank;
    const Unattributed& rest = report.unattributed;
    json["unattributed"] = {{"events", rest.events}, {"ops", rest.ops}, {"op_ns", rest.op_ns}};
    Text metrics;
    write_json(metrics, report.summary.metrics.set());
    json.update(Json::parse(metrics.view()));
    return json;
}

}  // namespace

void write_json_report(const Report& report, const ReportOptions& options,
                       const std::function<void(std::string_view)>& write) {
    const std::string head = dump(report_json(report, options.grouping), 1);
    // The long lists go in place of the object's closing line, an item at a time.
    write(head.substr(0, head.rfind('\n')));
    const auto write_list = [&](std::string_view key, size_t first, size_t end, const auto& item_json) {
        write(",\n \"" + std::string{key} + "\": [");
        for (size_t i = first; i < end; ++i) write((i == first ? "\n  " : ",\n  ") + dump(item_json(i), -1));
        write("\n ]");
    };
    if (options.requests || options.request) {
        write_list("requests", options.request.value_or(0),
                   options.request ? *options.request + 1 : report.requests.size(),
                   [&](size_t number) { return request_json(report, number); });
    }
    if (options.steps || report.detail) {
        std::vector<const LaneReport*> lanes(report.catalog.lanes.size());
        for (const LaneReport& lane : report.lanes) lanes[lane.lane] = &lane;
        write_list("steps", 0, report.steps.size(), [&](size_t i) {
            const StepRecord& step = report.steps[i];
            return step_json(report, step, lanes[step.lane]->phases[index_of(step.phase)].measured_lines);
        });
    }
    write("\n}\n");
}

}  // namespace ptk
