#include "output/json/findings.hpp"

#include "output/words/advice.hpp"
#include "output/words/findings.hpp"

namespace ptk {
namespace {

template <class Value>
void set_known(Json& json, const char* key, const std::optional<Value>& value) {
    if (value) json[key] = *value;
}

void set_known(Json& json, const char* key, const std::string& text) {
    if (!text.empty()) json[key] = text;
}

Json slow_step_json(const SlowStep& step) {
    Json json;
    json["index"] = step.index;
    json["wall_ns"] = step.wall_ns;
    json["typical_ns"] = step.typical_ns;
    json["cause"] = name_of(step.cause);
    if (step.line_extra_ns != 0) {
        json["line"] = name_of(step.line);
        json["line_extra_ns"] = step.line_extra_ns;
    }
    set_known(json, "subject", step.subject);
    if (step.layer >= 0) json["layer"] = step.layer;
    set_known(json, "read_kind", step.read_kind);
    if (step.item >= 0) json["item"] = step.item;
    if (step.off_cpu_extra_ns != 0) json["off_cpu_extra_ns"] = step.off_cpu_extra_ns;
    if (step.storage_bytes != 0) json["storage_bytes"] = step.storage_bytes;
    json["reason"] = reason_of(step);
    return json;
}

void add_totals(Json& json, const ReadTotals& totals) {
    json["reads"] = totals.reads;
    json["bytes"] = totals.bytes;
    json["read_ns"] = totals.read_ns;
    json["longest_read_ns"] = totals.longest_ns;
    json["wait_ns"] = totals.wait_ns;
}

Json reads_json(const Reads& reads) {
    Json json;
    add_totals(json, reads.total);
    json["busy_ns"] = reads.busy_ns;
    json["hidden_ns"] = reads.hidden_ns;
    json["stalled_ns"] = reads.stalled_ns;
    Json& prefetches = json["prefetches"];
    prefetches["on_time"] = reads.prefetches.on_time;
    prefetches["late"] = reads.prefetches.late;
    prefetches["unused"] = reads.prefetches.unused;
    prefetches["unknown"] = reads.prefetches.unknown;
    for (const ReadRow& row : reads.rows) {
        Json& cell = json["cells"].emplace_back();
        cell["tracker"] = row.tracker;
        cell["layer"] = row.layer;
        cell["kind"] = row.kind;
        cell["source"] = row.source;
        add_totals(cell, row);
    }
    return json;
}

Json experts_json(const Experts& experts) {
    Json json;
    json["tracker"] = experts.tracker;
    json["kind"] = experts.kind;
    json["uses"] = experts.curve.uses;
    set_known(json, "hits", experts.hits);
    json["lru_hits"] = experts.curve.hits;
    for (const LayerExperts& layer : experts.layers) {
        Json& each = json["layers"].emplace_back();
        each["layer"] = layer.layer;
        each["uses"] = layer.curve.uses;
        each["chosen"] = layer.chosen;
        each["lru_hits"] = layer.curve.hits;
    }
    return json;
}

void add_slow_steps(Json& json, const SlowSteps& slow) {
    Json& steps = json["slow_steps"];
    steps["count"] = slow.count;
    steps["extra_ns"] = slow.extra_ns;
    steps["slowest"] = Json::array();
    for (const SlowStep& step : slow.slowest) steps["slowest"].push_back(slow_step_json(step));
    if (!slow.trend) return;
    Json& trend = json["trend"];
    trend["first_context"] = slow.trend->first_context;
    trend["last_context"] = slow.trend->last_context;
    trend["first_ns"] = slow.trend->first_ns;
    trend["last_ns"] = slow.trend->last_ns;
    set_known(trend, "subject", slow.trend->subject);
}

}  // namespace

Json finding_json(const Finding& finding, const PhaseReport& report) {
    Json json;
    json["kind"] = name_of(finding.kind);
    json["line"] = name_of(finding.line);
    set_known(json, "subject", finding.subject);
    if (finding.caller) {
        set_known(json["caller"], "function", finding.caller->function);
        json["caller"]["file"] = finding.caller->file;
        if (finding.caller->line > 0) json["caller"]["line"] = finding.caller->line;
    }
    set_known(json, "per_step", finding.per_step);
    json["recoverable_ns"] = finding.recoverable_ns;
    if (finding.requests) {
        json["requests"] = {{"count", finding.requests->requests},
                            {"cost_ns", finding.requests->ns},
                            {"share", finding.requests->share}};
        if (finding.kind == FindingKind::repeated_prefill) json["requests"]["position"] = std::llround(finding.wants);
    }
    json["estimated"] = finding.estimated;
    json["speedup"] = finding.speedup;
    if (finding.range) json["speedup_range"] = {finding.range->low, finding.range->high};
    set_known(json, "tokens_per_second", finding.tokens_per_second);
    json["title"] = title_of(finding);
    json["evidence"] = evidence_of(finding, report);
    json["gain"] = gain_of(finding);
    json["fix"] = fix_of(finding);
    json["arguments"] = arguments_of(finding);
    json["worth_trying"] = finding.worth_trying;
    if (finding.change) json["output_change"] = name_of(finding.change->effect);
    return json;
}

void add_findings_json(Json& json, const PhaseReport& report) {
    Json& verdict = json["verdict"];
    verdict["cannot_tell"] = report.verdict.inconclusive ? Json(name_of(*report.verdict.inconclusive)) : Json();
    verdict["findings"] = Json::array();
    for (const Finding& finding : report.verdict.findings) verdict["findings"].push_back(finding_json(finding, report));
    verdict["checked"] = Json::array();
    for (const FindingKind kind : report.verdict.checked) verdict["checked"].push_back(name_of(kind));
    if (report.limit) {
        Json& limit = json["limit"];
        limit["bytes"] = report.limit->bytes;
        limit["flops"] = report.limit->flops;
        limit["op_ns"] = report.limit->op_ns;
        limit["least_ns"] = report.limit->least_ns;
        set_known(limit, "tokens_per_second", report.limit->tokens_per_second);
    }
    add_slow_steps(json, report.slow);
    if (report.streaming.reads) json["reads"] = reads_json(*report.streaming.reads);
    if (const auto& storage = report.streaming.storage) {
        json["storage"]["bytes"] = storage->bytes;
        json["storage"]["reading_steps"] = storage->reading_steps;
        set_known(json["storage"], "estimated_stall_ns", storage->stall_ns);
    }
    for (const Experts& experts : report.streaming.experts) json["experts"].push_back(experts_json(experts));
}

}  // namespace ptk
