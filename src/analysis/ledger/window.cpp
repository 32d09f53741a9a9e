#include "analysis/ledger/window.hpp"

#include <algorithm>
#include <utility>

namespace ptk {
namespace {

/// Bounds the memory for a queue that no step ever uses.
constexpr size_t most_remembered = 1 << 20;

bool counts_as_work(const Catalog& catalog, const Event& event) {
    return is_work(catalog.sites[event.site].line) && (event.flags & Event::in_flight) == 0;
}

int64_t first_begin_ns(const EventSet& set, int64_t latest_ns) {
    for (const Event& event : set.events) latest_ns = std::min(latest_ns, event.begin_ns);
    for (const Mark& mark : set.marks) latest_ns = std::min(latest_ns, mark.at_ns);
    return latest_ns;
}

/// Makes a heap with the earliest on top.
constexpr auto begins_later = [](const auto& a, const auto& b) { return a.begin_ns > b.begin_ns; };

void remember(auto& heap, int64_t begin_ns, int64_t end_ns) {
    heap.push_back({begin_ns, end_ns});
    std::push_heap(heap.begin(), heap.end(), begins_later);
    if (heap.size() <= most_remembered) return;
    std::pop_heap(heap.begin(), heap.end(), begins_later);
    heap.pop_back();
}

}  // namespace

/// Until when work that was ahead of the step's own kept the queue. Work that came after its first is not earlier.
int64_t WindowTracker::take_earlier_work(Queue& queue) {
    int64_t end_ns = no_time;
    while (!queue.work.empty() && queue.work.front().begin_ns < queue.first_ns) {
        end_ns = std::max(end_ns, queue.work.front().end_ns);
        std::pop_heap(queue.work.begin(), queue.work.end(), begins_later);
        queue.work.pop_back();
    }
    return std::min(end_ns, queue.first_ns);
}

Window WindowTracker::next(const Catalog& catalog, const Step& step) {
    if (!std::exchange(origin_is_fixed_, true)) origin_ns_ = first_begin_ns(step, std::min(origin_ns_, step.begin_ns));
    lane_ends_.resize(catalog.lanes.size(), no_time);
    queues_.resize(catalog.tracks.size());
    int64_t end_ns = step.end_ns;
    for (const Event& event : step.events) {
        const bool on_device = catalog.tracks[event.track].is_device();
        if ((!on_device && event.end_ns <= end_ns) || !counts_as_work(catalog, event)) continue;
        end_ns = std::max(end_ns, event.end_ns);
        if (!on_device) continue;
        Queue& queue = queues_[event.track];
        if (queue.first_ns == no_time) used_.push_back(event.track);
        queue.first_ns = queue.first_ns == no_time ? event.begin_ns : std::min(queue.first_ns, event.begin_ns);
        queue.last_ns = std::max(queue.last_ns, event.end_ns);
    }

    int64_t queues_free_ns = step.ready_ns;
    for (const uint32_t track : used_) {
        Queue& queue = queues_[track];
        queues_free_ns = std::max(queues_free_ns, take_earlier_work(queue));
        remember(queue.work, queue.first_ns, queue.last_ns);
        queue.first_ns = queue.last_ns = no_time;
    }
    used_.clear();

    const int64_t begin_ns = std::max({step.begin_ns, lane_ends_[step.lane], queues_free_ns});
    Window window{std::min(begin_ns, end_ns), end_ns, std::min(begin_ns, end_ns) - step.begin_ns};
    window.between_ns = between_.before(catalog, step, window.begin_ns, window.end_ns);
    lane_ends_[step.lane] = std::max(lane_ends_[step.lane], end_ns);
    return window;
}

void WindowTracker::add_unattributed(const Catalog& catalog, const EventSet& events) {
    if (!origin_is_fixed_) {
        origin_ns_ = first_begin_ns(events, origin_ns_);
        origin_is_fixed_ = std::ranges::any_of(
            events.events, [&](const Event& event) { return is_work(catalog.sites[event.site].line); });
    }
    queues_.resize(catalog.tracks.size());
    for (const Event& event : events.events) {
        if (catalog.tracks[event.track].is_device() && counts_as_work(catalog, event)) {
            remember(queues_[event.track].work, event.begin_ns, event.end_ns);
        }
    }
}

}  // namespace ptk
