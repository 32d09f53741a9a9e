// Building catalogs and steps by hand.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "trace/model.hpp"

namespace ptk::made_up {

inline constexpr uint32_t main_thread = 0;
inline constexpr uint32_t worker = 1;
inline constexpr uint32_t first_queue = 2;
inline constexpr uint32_t second_queue = 3;

/// One process with two lanes, two threads and a device with two queues. Site i is on line i, and is named after it.
inline Catalog catalog() {
    Catalog made;
    made.processes.push_back({.pid = 7, .program = "engine"});
    made.lanes = {{.model = "large"}, {.model = "little"}};
    made.tracks = {
        {.name = "main"}, {.name = "worker"}, {.device = "gpu", .name = "a"}, {.device = "gpu", .name = "b"}};
    for (size_t line = 0; line < line_count; ++line) {
        made.sites.push_back({.line = static_cast<Line>(line), .name = std::string{line_names[line]}});
    }
    return made;
}

inline Step step(int64_t begin_ns, int64_t end_ns, Phase phase = Phase::decode, uint32_t lane = 0) {
    Step made;
    made.lane = lane;
    made.phase = phase;
    made.input_tokens = made.output_tokens = 1;
    made.begin_ns = begin_ns;
    made.end_ns = end_ns;
    return made;
}

inline Event& add(EventSet& to, Line line, uint32_t track, int64_t begin_ns, int64_t end_ns,
                  int64_t submit_ns = no_time) {
    Event& event = to.events.emplace_back(Event{begin_ns, end_ns, static_cast<uint32_t>(line), track});
    if (submit_ns != no_time) {
        event.detail = static_cast<uint32_t>(to.details.size());
        to.details.push_back({.launch_ns = submit_ns, .submit_ns = submit_ns});
    }
    return event;
}

/// Keeps all that a source yields.
struct Collected : Sink {
    Catalog catalog;
    std::vector<Step> steps;
    std::vector<Event> unattributed;
    Summary summary;

    void on_step(const Catalog& now, const Step& step) override {
        catalog = now;
        steps.push_back(step);
    }
    void on_unattributed(const Catalog& now, const EventSet& events) override {
        catalog = now;
        unattributed.insert(unattributed.end(), events.events.begin(), events.events.end());
    }
    void on_summary(const Catalog& now, const Summary& latest) override {
        catalog = now;
        summary = latest;
    }
};

}  // namespace ptk::made_up
