// Moving events and counts between steps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

/// Copies an event, with what it refers to.
inline void copy_event(const EventSet& from, Event event, EventSet& to) {
    const auto copy = [](const auto& source, uint32_t& index, auto& target) {
        if (index == no_index) return;
        if (target.empty() || target.back() != source[index]) target.push_back(source[index]);
        index = static_cast<uint32_t>(target.size() - 1);
    };
    copy(from.shapes, event.shape, to.shapes);
    copy(from.details, event.detail, to.details);
    to.events.push_back(event);
}

/// When a thread launched it, or else when it began.
inline int64_t launched_ns(const EventSet& set, const Event& event) {
    const int64_t launch_ns = event.detail != no_index ? set.details[event.detail].launch_ns : no_time;
    return launch_ns != no_time ? launch_ns : event.begin_ns;
}

inline void raise_count(std::vector<CountValue>& counts, CountValue amount) {
    const auto found = std::ranges::find(counts, amount.count, &CountValue::count);
    if (found != counts.end()) {
        found->value += amount.value;
    } else if (amount.value != 0) {
        counts.push_back(amount);
    }
}

struct TimedCount {
    int64_t at_ns = 0;
    uint32_t thread = no_index;  ///< a track
    CountValue amount;
};

/// The counts and losses that belong to no step.
struct OutsideSteps {
    struct Stretch {
        int64_t from_ns;
        int64_t to_ns;
    };
    std::vector<TimedCount> counts;
    std::vector<Stretch> losses;  ///< in which events are missing
};

}  // namespace ptk
