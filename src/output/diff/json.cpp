#include "output/json/json.hpp"

#include "output/diff/forms.hpp"

namespace ptk {
namespace {

using Kind = Measure::Kind;

Json change_json(const Change& change, Json json = Json::object()) {
    if (change.before) json["before"] = *change.before;
    if (change.after) json["after"] = *change.after;
    if (!change.before || !change.after) return json;
    json["difference"] = change.difference();
    if (change.interval) json["interval"] = {change.interval->low, change.interval->high};
    if (const auto share = change.share()) json["share"] = *share;
    if (change.exact) json["exact"] = true;
    json["significant"] = change.significant();
    return json;
}

Json phase_json(const PhaseDiff& phase) {
    Json json{{"per", phase.per_token ? "token" : "step"}, {"time_ns", change_json(phase.changes.front())}};
    for (const char* key : {"step_ns", "ledger_ns", "counts"}) json[key] = Json::object();
    json["ops"] = Json::array();
    for (const Change& change : phase.changes) {
        const auto& [kind, name, device] = change.measure;
        if (kind == Kind::op) {
            json["ops"].push_back(change_json(change, {{"name", name}, {"device", device}}));
        } else if (kind == Kind::line && !line_named(name)) {
            json["between_ns"] = change_json(change);
        } else if (kind != Kind::time) {
            json[kind == Kind::step   ? "step_ns"
                 : kind == Kind::line ? "ledger_ns"
                                      : "counts"][name] = change_json(change);
        }
    }
    return json;
}

Json runs_json(const std::vector<RunFigures>& runs) {
    Json list = Json::array();
    for (const RunFigures& run : runs) {
        Json& json = list.emplace_back(Json{{"file", run.name}, {"losses", run.losses}});
        if (run.start_ns != no_time) json["start_unix_ns"] = run.start_ns;
    }
    return list;
}

Json gate_json(const GateResult& gate) {
    constexpr std::array rule_names{"pairs", "interval", "value"};
    Json json{{"phase", name_of(gate.phase)}, {"metric", gate.change.measure.name},
              {"max_regression", gate.limit}, {"failed", gate.failed},
              {"undecided", gate.undecided},  {"rule", rule_names[index_of(gate.rule)]}};
    if (gate.rule == GateResult::Rule::pairs) {
        json["pairs_over"] = gate.pairs_over;
        json["pairs_needed"] = gate.needed;
    }
    return change_json(gate.change, std::move(json));
}

}  // namespace

std::string json_diff(const Diff& diff) {
    Json json{
        {"schema", json_schema}, {"before", runs_json(diff.sides.before)}, {"after", runs_json(diff.sides.after)}};
    json["pairs"] = diff.sides.pairs;
    json["alternated"] = diff.sides.alternated ? Json(*diff.sides.alternated) : Json();
    json["settings"] = Json::object();
    for (const SettingChange& setting : diff.settings) {
        json["settings"][setting.name] = {{"before", setting.before}, {"after", setting.after}};
    }
    json["warnings"] = diff.warnings;
    for (const PhaseDiff& phase : diff.phases) json["phases"][name_of(phase.phase)] = phase_json(phase);
    json["gates"] = Json::array();
    for (const GateResult& gate : diff.gates) json["gates"].push_back(gate_json(gate));
    json["failed"] = diff.failed();
    json["undecided"] = diff.undecided();
    return dump(json, 1) + '\n';
}

}  // namespace ptk
