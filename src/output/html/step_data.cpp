#include <fmt/core.h>

#include <algorithm>

#include "output/html/columns.hpp"
#include "output/html/json.hpp"
#include "output/words/units.hpp"

namespace ptk::html {
namespace {

template <class Item, class Of>
std::string column(const std::vector<const Item*>& items, Of of) {
    Column values;
    for (const Item* item : items) values.add(static_cast<int64_t>(of(*item)));
    return values.finish();
}

}  // namespace

Json steps_json(const std::vector<const StepRecord*>& steps) {
    uint64_t place = 0;
    // Less its place, the index stays the same while the phase lasts.
    Json json{{"index", column(steps, [&place](const StepRecord& step) { return step.index - place++; })}};
    json["state"] = column(steps, [](const StepRecord& step) {
        return step.incomplete ? 2 : step.sampled_out ? 1 : 0;
    });
    json["input"] = column(steps, [](const StepRecord& step) { return step.input_tokens; });
    json["output"] = column(steps, [](const StepRecord& step) { return step.output_tokens; });
    json["untimed"] =
        column(steps, [](const StepRecord& step) { return step.timed() ? 0 : rounded_code(step.window.wall_ns()); });
    for (const Line line : lines_by_rank) {
        json["lines"].push_back(
            column(steps, [line](const StepRecord& step) { return rounded_code(step.lines[line]); }));
    }
    return json;
}

int64_t Timelines::text(const std::string& value) {
    const auto [entry, is_new] = text_places_.try_emplace(value, texts_.size());
    if (is_new) {
        texts_.push_back(shown(value));
        bytes_ += embeddable(texts_.back()).size() + 1;
    }
    return entry->second;
}

int64_t Timelines::site(uint32_t index) {
    const auto [entry, is_new] = site_places_.try_emplace(index, sites_.size());
    if (is_new) {
        const Site& described = catalog_.sites[index];
        sites_.push_back({place_of(described.line), described.layer, text(described.name), text(described.tensor),
                          text(described.weight), text(described.type)});
        bytes_ += embeddable(sites_.back()).size() + 1;
    }
    return entry->second;
}

int64_t Timelines::track(uint32_t index) {
    const auto [entry, is_new] = track_places_.try_emplace(index, tracks_.size());
    if (is_new) {
        const Track& described = catalog_.tracks[index];
        const std::string name = described.name.empty() ? fmt::format("thread {}", described.tid) : described.name;
        tracks_.push_back({{"device", shown(described.device)}, {"name", shown(name)}});
        bytes_ += embeddable(tracks_.back()).size() + 1;
    }
    return entry->second;
}

Json Timelines::add(const KeptStep& step) {
    const EventSet& set = step.events;
    const std::vector<const Event*> events = in_time_order(set);
    const auto shape = [&set](const Event& event) {
        return event.shape != no_index ? set.shapes[event.shape] : Shape{};
    };
    const auto item = [&set](const Event& event) {
        return event.detail != no_index ? set.details[event.detail].item : -1;
    };
    Json json{{"index", step.record.index}, {"count", events.size()}, {"left_out", step.events_left_out}};
    json["site"] = column(events, [this](const Event& event) { return site(event.site); });
    json["track"] = column(events, [this](const Event& event) { return track(event.track); });
    json["in_flight"] = column(events, [](const Event& event) { return (event.flags & Event::in_flight) != 0; });
    json["begin"] = column(events, [&](const Event& event) { return event.begin_ns - step.record.window.begin_ns; });
    json["length"] = column(events, [](const Event& event) { return event.end_ns - event.begin_ns; });
    json["extent"] = column(events, [&](const Event& event) { return text(extent_text(shape(event))); });
    json["bytes"] =
        column(events, [&](const Event& event) { return rounded_code(static_cast<int64_t>(shape(event).bytes)); });
    json["item"] = column(events, item);
    bytes_ += embeddable(json).size() + 1;
    return json;
}

}  // namespace ptk::html
