#include "output/json/json.hpp"

#include "output/tune/forms.hpp"

namespace ptk {
namespace {

Json sides_json(const BeforeAfter& sides) { return {{"before", sides.before}, {"after", sides.after}}; }

Json gain_json(const Gain& gain, Json json) {
    json["speedup"] = gain.speedup;
    if (gain.interval) json["interval"] = {gain.interval->low, gain.interval->high};
    json["pairs"] = gain.pairs;
    json["disturbed_pairs"] = gain.disturbed;
    if (gain.is_scaled) json["scaled"] = true;
    for (size_t i = 0; i < phase_count; ++i) {
        if (const auto& rates = gain.rates[i]) json["tokens_per_second"][phase_names[i]] = sides_json(*rates);
    }
    if (!gain.part.empty()) json["moved"] = {{"part", gain.part}, {"ns", sides_json(gain.part_ns)}};
    if (gain.throughput) json["throughput"] = sides_json(*gain.throughput);
    if (gain.worst_wait_ns) json["worst_wait_ns"] = sides_json(*gain.worst_wait_ns);
    return json;
}

Json given_json(const Tuning& tuning) {
    Json json{{"command", tuning.given}, {"phases", Json::object()}};
    for (size_t i = 0; i < phase_count; ++i) {
        const PhaseTime& phase = tuning.first.phases[i];
        if (phase.tokens == 0) continue;
        json["phases"][phase_names[i]] = {{"tokens", static_cast<uint64_t>(phase.tokens)},
                                          {"tokens_per_second", 1e9 * phase.tokens / phase.ns}};
    }
    if (const auto& served = tuning.first.served; served && served->output_tokens > 0) {
        json["throughput"] = 1e9 * served->output_tokens / served->ns;
        json["worst_wait_ns"] = served->worst_wait_ns;
    }
    return json;
}

Json changed_json(const Tuning& tuning) {
    Json json{{"command", tuning.changed}};
    if (tuning.gain) json = gain_json(*tuning.gain, std::move(json));
    json["ollama"] = {{"options", Json::array()}, {"environment", Json::array()}};
    for (const Adjustment& change : tuning.for_ollama) {
        Json& list = json["ollama"][change.place == Adjustment::Place::request ? "options" : "environment"];
        for (const std::string& word : change.words) list.push_back(word);
    }
    if (const auto& output = tuning.output) {
        json["output"] = {{"same", output->same}, {"total", output->total}, {"varies_anyway", output->varies_anyway}};
    }
    return json;
}

Json attempt_json(const Attempt& attempt) {
    Json json{{"arguments", attempt.candidate.words()},
              {"effect", name_of(attempt.candidate.effect())},
              {"outcome", Attempt::outcome_names[index_of(attempt.outcome)]}};
    if (!attempt.problem.empty()) json["problem"] = attempt.problem;
    return attempt.gain ? gain_json(*attempt.gain, std::move(json)) : json;
}

}  // namespace

std::string json_tuning(const Tuning& tuning, const std::optional<Load>& load) {
    Json json{{"schema", json_schema}};
    json["best"] = tuning.is_proved ? changed_json(tuning) : Json{{"command", tuning.given}, {"speedup", 1.0}};
    if (!tuning.is_proved && tuning.changed != tuning.given) {
        json[tuning.has_longer_waits ? "with_longer_waits" : "unproved"] = changed_json(tuning);
    }
    json["given"] = given_json(tuning);
    json["candidates"] = Json::array();
    for (const Attempt& attempt : tuning.attempts) json["candidates"].push_back(attempt_json(attempt));
    if (load) {
        json["load"] = {{"recorded_requests", load->recorded},
                        {"may_have_queued", load->may_have_queued},
                        {"requests", Json::array()}};
        for (const LoadRequest& request : load->requests) {
            json["load"]["requests"].push_back({{"arrival_ns", request.arrival_ns - load->requests[0].arrival_ns},
                                                {"prompt_tokens", request.prompt_tokens},
                                                {"output_tokens", request.output_tokens}});
        }
    }
    json["runs"] = tuning.runs;
    json["seconds"] = tuning.seconds;
    json["ended_by"] = Tuning::end_names[index_of(tuning.end)];
    return dump(json, 1) + '\n';
}

}  // namespace ptk
