#include "output/json/requests.hpp"

#include "analysis/findings/serving.hpp"
#include "output/json/findings.hpp"
#include "output/words/requests.hpp"

namespace ptk {

Json quantiles_json(const Quantiles& values) {
    return {{"p50", values.p50}, {"p90", values.p90}, {"p99", values.p99}, {"max", values.max}};
}

Json requests_json(const LaneReport& lane, const RequestReport& report) {
    Json json{{"count", report.requests}, {"finished", report.finished}, {"output_tokens", report.output_tokens}};
    if (report.first_token_ns) json["first_token_ns"] = quantiles_json(*report.first_token_ns);
    if (report.queue_ns) json["queue_ns"] = quantiles_json(*report.queue_ns);
    if (report.per_output_token_ns) json["per_output_token_ns"] = quantiles_json(*report.per_output_token_ns);
    if (report.inter_token_ns) json["inter_token_ns"] = quantiles_json(*report.inter_token_ns);
    if (report.output_is_bound) json["bounds"]["output_tokens"] = "upper";
    if (report.leaves_out_queue) json["bounds"]["first_token_ns"] = "lower";
    json["inter_token_count"] = report.gaps;
    for (size_t i = 0; i < inter_token_waits; ++i) {
        json["inter_token_causes_ns"][wait_names[i]] = report.waits[i];
        json["longest_inter_token_ns"][wait_names[i]] = report.longest[i];
    }
    if (report.prompt_tokens != 0) {
        json["cached_tokens"] = report.cached_tokens;
        json["prompt_tokens"] = report.prompt_tokens;
    }
    json["findings"] = Json::array();
    for (const Finding* finding : serving_findings(lane)) json["findings"].push_back(finding_json(*finding, {}));
    return json;
}

Json request_json(const Report& report, size_t number) {
    const RequestRow& row = report.requests[number];
    Json json{{"index", number}, {"lane", row.lane}};
    const auto add = [&json](const char* key, const auto& value) {
        if (value) json[key] = *value;
    };
    if (row.has_arrival) json["arrival_ns"] = row.arrival.ns - report.origin_ns;
    add("slot", row.slot);
    add("queue_ns", row.queue_ns());
    add("cached_tokens", row.cached_tokens);
    add("prompt_tokens", row.prompt_tokens);
    if (row.repeated_tokens != 0) json["repeated_tokens"] = row.repeated_tokens;
    add("first_token_ns", row.first_token_ns());
    if (row.hides_queue) json["bounds"]["first_token_ns"] = "lower";
    json["output_tokens"] = row.output_tokens;
    add("tokens_per_second", row.tokens_per_second());
    json["latency_ns"] = row.latency_ns();
    Json& causes = json["causes_ns"] = Json::object();
    for (size_t i = 0; i < wait_names.size(); ++i) {
        if (row.waits[i] != 0) causes[wait_names[i]] = row.waits[i];
    }
    if (row.stall_ns != 0)
        json["stall"] = {{"ns", row.stall_ns}, {"cause", name_of(row.stall_cause)}, {"step", row.stall.step}};
    if (row.preemptions != 0) json["preemptions"] = row.preemptions;
    if (!ending_of(row).empty()) json["ending"] = ending_of(row);
    if (row.start.is_known()) json["steps"] = {row.start.step, row.end.step};
    return json;
}

}  // namespace ptk
