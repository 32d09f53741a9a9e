#include "analysis/streaming/prefetches.hpp"

#include <algorithm>

namespace ptk {
namespace {

constexpr size_t most_waiting = 1 << 18;

}  // namespace

void PrefetchTracker::add_unnamed(Phase phase, const ItemEvent& event) {
    unnamed_[index_of(phase)] += event.what == ItemEvent::prefetched;
    unnamed_waits_[index_of(phase)] += event.what == ItemEvent::awaited;
}

void PrefetchTracker::add(Phase phase, const ItemEvent& event) {
    const Key key{event.item_group, event.item};
    if (event.what == ItemEvent::hit || event.what == ItemEvent::missed)
        item_groups_with_uses_.insert(event.item_group);
    if (event.what == ItemEvent::missed || event.what == ItemEvent::awaited) {
        needed_.insert(key);
        return;
    }
    const bool was_needed = event.what != ItemEvent::hit && needed_.erase(key) != 0;
    if (const auto earlier = waiting_.find(key); earlier != waiting_.end()) {
        const size_t index = index_of(earlier->second);
        ++(event.what == ItemEvent::hit ? outcomes_[index].on_time : replaced_[index][event.item_group]);
        waiting_.erase(earlier);
    }
    if (event.what != ItemEvent::prefetched) return;
    if (was_needed) {
        ++outcomes_[index_of(phase)].late;
    } else if (waiting_.size() < most_waiting) {
        waiting_[key] = phase;
    } else {
        ++outcomes_[index_of(phase)].unknown;
    }
}

void PrefetchTracker::add(Phase phase, std::vector<ItemEvent>& events) {
    std::ranges::stable_sort(events, {}, &ItemEvent::at_ns);
    for (const ItemEvent& event : events) event.item < 0 ? add_unnamed(phase, event) : add(phase, event);
    // An item that is still in `needed_` was missed while its prefetch was finishing. The engine saw that read in
    // flight and did not start another, so the prefetch counts as late.
    for (const Key& key : needed_) {
        if (const auto ended = waiting_.extract(key)) ++outcomes_[index_of(ended.mapped())].late;
    }
    needed_.clear();
}

Prefetches PrefetchTracker::report(Phase phase) const {
    const size_t index = index_of(phase);
    Prefetches outcomes = outcomes_[index];
    const auto never_used = [&](uint32_t item_group) -> uint64_t& {
        return item_groups_with_uses_.contains(item_group) ? outcomes.unused : outcomes.unknown;
    };
    for (const auto& [item_group, count] : replaced_[index]) never_used(item_group) += count;
    for (const auto& [key, ended_in] : waiting_) never_used(key.first) += ended_in == phase;
    const uint64_t late = std::min(unnamed_[index], unnamed_waits_[index]);
    outcomes.late += late;
    outcomes.unknown += unnamed_[index] - late;
    return outcomes;
}

}  // namespace ptk
