#include "analysis/ledger/between_events.hpp"

#include <algorithm>

namespace ptk {
namespace {

// These bound the memory and the time. Past them, the time between steps still counts, with fewer names.
constexpr size_t most_events_ahead = 1 << 18;
constexpr size_t most_begun = 64;

bool begins_after(const Event& a, const Event& b) { return a.begin_ns > b.begin_ns; }

}  // namespace

void BetweenEvents::add_unattributed(const EventSet& events) {
    for (Event event : events.events) {
        if ((event.flags & Event::in_flight) != 0) continue;
        event.shape = event.detail = no_index;
        ahead_.push_back(event);
        std::ranges::push_heap(ahead_, begins_after);
        if (ahead_.size() <= most_events_ahead) continue;
        std::ranges::pop_heap(ahead_, begins_after);
        ahead_.pop_back();
    }
}

void BetweenEvents::add_step(const Catalog& catalog, uint32_t lane, const Window& window, SiteTable* table) {
    while (!ahead_.empty() && ahead_.front().begin_ns < window.begin_ns) {
        std::ranges::pop_heap(ahead_, begins_after);
        begun_.push_back(ahead_.back());
        ahead_.pop_back();
    }
    const Window between{window.begin_ns - window.between_ns, window.begin_ns};
    stretch_.clear();
    for (const Event& event : begun_) {
        const bool is_own = catalog.tracks[event.track].process == catalog.lanes[lane].process;
        if (table != nullptr && window.between_ns != 0 && is_own && event.end_ns > between.begin_ns) {
            stretch_.events.push_back(event);
            stretch_.events.back().begin_ns = std::max(event.begin_ns, between.begin_ns);
            stretch_.events.back().end_ns = std::min(event.end_ns, between.end_ns);
        }
    }
    if (!stretch_.events.empty()) table->add(stretch_, ledgers_.build(catalog, stretch_, between));
    std::erase_if(begun_, [&](const Event& event) { return event.end_ns <= window.begin_ns; });
    if (begun_.size() > most_begun) begun_.erase(begun_.begin(), begun_.end() - most_begun);
}

}  // namespace ptk
