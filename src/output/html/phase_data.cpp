#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "output/html/columns.hpp"
#include "output/html/json.hpp"
#include "output/words/advice.hpp"
#include "output/words/findings.hpp"
#include "output/words/units.hpp"

namespace ptk::html {
namespace {

constexpr size_t most_heat_rows = 20;
constexpr size_t most_heat_cells = 32'768;
constexpr size_t most_curve_points = 128;

Json rows_json(std::vector<Row> rows, size_t most_rows) {
    if (rows.size() > most_rows + 1) {
        Row rest{{}, fmt::format("({} more)", rows.size() - most_rows), "", rows[most_rows].line};
        for (size_t i = most_rows; i < rows.size(); ++i) rest += rows[i];
        rest.bytes = rest.flops = 0;
        rows.resize(most_rows);
        rows.push_back(rest);
    }
    Json list = Json::array();
    for (const Row& row : rows) {
        list.push_back({shown(row.name), shown(row.device), place_of(row.line), row.count, row.total_ns, row.run_ns,
                        row.bytes, row.flops});
    }
    return list;
}

/// The largest ops that have a layer, by weight where they have one, with their time in each layer.
Json layers_json(const Catalog& catalog, const std::vector<SiteTotals>& sites) {
    std::map<int32_t, std::vector<SiteTotals>> by_layer;
    for (const SiteTotals& totals : sites) {
        const Site& site = catalog.sites[totals.site];
        if (site.line == Line::op && site.layer >= 0) by_layer[site.layer].push_back(totals);
    }
    if (by_layer.empty() || by_layer.size() * most_heat_rows > most_heat_cells) return nullptr;
    std::map<std::string, std::vector<int64_t>> by_name;
    Json layers = Json::array();
    for (const auto& [layer, totals] : by_layer) {
        for (const Row& row : group_ops(catalog, totals, Grouping::weight)) {
            by_name[row.name].resize(by_layer.size());
            by_name[row.name][layers.size()] += row.total_ns;
        }
        layers.push_back(layer);
    }
    std::multimap<int64_t, const std::string*, std::greater<>> by_time;
    for (const auto& [name, times] : by_name)
        by_time.emplace(std::accumulate(times.begin(), times.end(), int64_t{}), &name);
    Json rows = Json::array();
    for (const auto& entry : by_time) {
        if (rows.size() < most_heat_rows)
            rows.push_back({{"name", shown(*entry.second)}, {"ns", by_name[*entry.second]}});
    }
    return {{"layers", layers}, {"rows", rows}, {"left_out", by_name.size() - rows.size()}};
}

Json reads_json(const Reads& reads, const KeptPhase& kept) {
    Json json{{"reads", reads.total.reads}, {"bytes", reads.total.bytes}, {"busy_ns", reads.busy_ns}};
    json["stalled_ns"] = reads.stalled_ns;
    json["hidden_ns"] = reads.hidden_ns;
    const Prefetches& prefetches = reads.prefetches;
    json["prefetches"] = {{"on time", prefetches.on_time},
                          {"late", prefetches.late},
                          {"unused", prefetches.unused},
                          {"not late", prefetches.unknown}};
    json["times"] = kept.read_times();
    const bool one_tracker = std::all_of(reads.rows.begin(), reads.rows.end(),
                                         [&](const ReadRow& row) { return row.tracker == reads.rows[0].tracker; });
    json["rows"] = Json::array();
    for (const ReadRow& row : reads.rows) {
        const std::string name = fmt::format("{}{}, {}", one_tracker ? "" : row.tracker + ": ", row.kind, row.source);
        json["rows"].push_back(
            {shown(name), row.layer, row.reads, row.bytes, row.read_ns, row.longest_ns, row.wait_ns});
    }
    return json;
}

Json experts_json(const Experts& experts) {
    Json json{{"name", shown(experts.tracker + ", " + experts.kind)}, {"uses", experts.curve.uses}};
    if (experts.hits) json["hits"] = *experts.hits;
    const std::vector<uint64_t>& hits = experts.curve.hits;
    const size_t points = std::min(hits.size(), most_curve_points);
    json["curve"] = Json::array();
    for (size_t i = 1; i <= points; ++i) {
        const size_t size = i * hits.size() / points;
        json["curve"].push_back({size, hits[size - 1]});
    }
    std::set<int64_t> items;
    for (const LayerExperts& layer : experts.layers) {
        for (const auto& entry : layer.chosen) items.insert(entry.first);
    }
    if (items.size() * experts.layers.size() > most_heat_cells) return json;
    json["items"] = items;
    json["layers"] = Json::array();
    for (const LayerExperts& layer : experts.layers) {
        Column chosen;
        for (const int64_t item : items) {
            chosen.add(layer.chosen.contains(item) ? static_cast<int64_t>(layer.chosen.at(item)) : 0);
        }
        json["layers"].push_back({{"layer", layer.layer}, {"chosen", chosen.finish()}});
    }
    return json;
}

void add_verdict(Json& json, const Catalog& catalog, const PhaseReport& report) {
    json["verdict"] = verdict_text(catalog, report);
    json["outlook"] = conclusion_of(report);
    for (const char* key : {"findings", "slow", "remarks"}) json[key] = Json::array();
    for (const Finding& finding : report.verdict.findings) {
        json["findings"].push_back({{"line", place_of(finding.line)},
                                    {"title", title_of(finding)},
                                    {"gain", gain_of(finding)},
                                    {"evidence", shown(evidence_of(finding, report))},
                                    {"fix", fix_of(finding)}});
    }
    for (const SlowStep& step : report.slow.slowest) {
        const std::string text = fmt::format("took {}, not {}: {}", duration_text(static_cast<double>(step.wall_ns)),
                                             duration_text(static_cast<double>(step.typical_ns)), reason_of(step));
        json["slow"].push_back({{"index", step.index}, {"text", shown(text)}});
    }
    if (report.workers.is_known()) json["remarks"].push_back("Workers: " + workers_text(report.workers));
    if (const std::string limit = limit_of(report); !limit.empty()) json["remarks"].push_back(limit);
    if (report.slow.trend) json["remarks"].push_back(shown(trend_text(*report.slow.trend)));
    if (report.overhead) json["remarks"].push_back(overhead_text(*report.overhead));
}

}  // namespace

Json phase_json(const Catalog& catalog, Phase phase, const PhaseReport& report, const KeptPhase& kept,
                size_t most_rows) {
    Json json{{"name", name_of(phase)}, {"count", report.steps}, {"tokens", tokens_of(phase, report)}};
    if (const auto rate = tokens_per_second(phase, report)) json["rate"] = *rate;
    const Quantiles& step = report.step_ns;
    json["step_ns"] = {{"p50", step.p50}, {"p90", step.p90}, {"p99", step.p99}, {"max", step.max}};
    json["wall_ns"] = report.wall_ns;
    json["between_ns"] = report.between_ns;
    json["between"] = between_text(catalog, report);
    json["bound"] = bound_text(phase, report);
    json["draft_ns"] = report.draft_ns;
    json["backlog_ns"] = report.backlog_ns;
    json["timed_steps"] = report.timed_steps;
    json["timed_wall_ns"] = report.timed_wall_ns;
    for (const Line line : lines_by_rank) {
        json["lines"].push_back(report.measured(line) ? Json(report.lines[line]) : Json());
        json["hidden"].push_back(report.hidden[line]);
    }
    json["counts"] = Json::array();
    for (size_t i = 0; i < report.counts.size(); ++i) {
        if (report.counts[i].value_or(0) != 0) json["counts"].push_back({shown(catalog.counts[i]), *report.counts[i]});
    }
    add_verdict(json, catalog, report);

    json["tables"]["op"] = rows_json(group_ops(catalog, report.sites, Grouping::op), most_rows);
    const auto any_op = [&](auto test) {
        return std::any_of(report.sites.begin(), report.sites.end(), [&](const SiteTotals& totals) {
            return catalog.sites[totals.site].line == Line::op && test(catalog.sites[totals.site]);
        });
    };
    if (any_op([](const Site& site) { return !site.weight.empty(); })) {
        json["tables"]["weight"] = rows_json(group_ops(catalog, report.sites, Grouping::weight), most_rows);
    }
    if (any_op([](const Site& site) { return site.layer >= 0; })) {
        json["tables"]["layer"] = rows_json(group_ops(catalog, report.sites, Grouping::layer), most_rows);
    }
    if (any_op([](const Site& site) { return !site.tensor.empty(); })) {
        json["tables"]["tensor"] = rows_json(group_ops(catalog, report.sites, Grouping::tensor), most_rows);
    }
    json["tables"]["span"] = rows_json(group_spans(catalog, report.sites), most_rows);
    json["heat"] = layers_json(catalog, report.sites);

    const Streaming& streaming = report.streaming;
    if (streaming.reads) json["reads"] = reads_json(*streaming.reads, kept);
    if (streaming.storage && streaming.storage->bytes != 0) {
        json["storage"]["bytes"] = streaming.storage->bytes;
        if (streaming.storage->stall_ns) json["storage"]["stall_ns"] = *streaming.storage->stall_ns;
    }
    json["experts"] = Json::array();
    for (const Experts& experts : streaming.experts) json["experts"].push_back(experts_json(experts));
    return json;
}

}  // namespace ptk::html
