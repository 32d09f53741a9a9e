#include "trace/live/assembling/step_queue.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// How many later steps a step waits for. An engine that runs ahead of its device learns a step's tokens that late.
constexpr size_t steps_to_follow = 4;
/// A step that is still open after this many later steps of its lane is taken as never ended, and is delivered.
constexpr size_t most_behind_open_step = 4096;
constexpr size_t most_spares = 256;

/// A step's events are no longer in the CPU's caches when it becomes final, nor when their memory is reused.
/// Prefetching them all at once is faster than missing on each cache line.
void prefetch(const std::vector<Event>& events) {
    constexpr size_t cache_line = 64;
    constexpr size_t most_bytes = 256 << 10;
    const auto* bytes = reinterpret_cast<const char*>(events.data());
    const size_t size = std::min(events.size() * sizeof(Event), most_bytes);
    for (size_t at = 0; at < size; at += cache_line) __builtin_prefetch(bytes + at);
}

}  // namespace

PendingStep& StepQueue::add(uint64_t key, uint32_t lane, int64_t begin_ns) {
    std::unique_ptr<PendingStep> pending;
    if (spare_.empty()) {
        pending = std::make_unique<PendingStep>();
    } else {
        pending = std::move(spare_.back());
        spare_.pop_back();
    }
    EventSet memory = std::move(static_cast<EventSet&>(pending->step));
    prefetch(memory.events);
    memory.clear();
    *pending = {.key = key, .serial = next_serial()};
    static_cast<EventSet&>(pending->step) = std::move(memory);
    pending->step.lane = lane;
    pending->step.begin_ns = begin_ns;
    pending->step.end_ns = begin_ns;

    LaneSteps& steps = lanes_[lane];
    const auto place = std::upper_bound(steps.begin(), steps.end(), begin_ns,
                                        [](int64_t begin, const auto& each) { return begin < each->step.begin_ns; });
    return *(by_key_[key] = steps.insert(place, std::move(pending))->get());
}

PendingStep* StepQueue::find(uint64_t key) const {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : nullptr;
}

bool StepQueue::is_final(const LaneSteps& steps, int64_t now_ns, int64_t reported_ns) const {
    const PendingStep& first = *steps.front();
    if (first.open) return steps.size() > most_behind_open_step;
    const int64_t age_ns = now_ns - first.step.end_ns;
    if (age_ns > hold_times_.most_ns) return true;
    const bool followed = steps.size() > steps_to_follow || by_key_.size() > steps_to_follow * lanes_.size();
    return age_ns > (followed ? hold_times_.least_ns : hold_times_.quiet_ns) && first.running_work == 0 &&
           first.step.end_ns < reported_ns;
}

PendingStep* StepQueue::next_final(int64_t now_ns, int64_t reported_ns) const {
    // Steps leave in the order in which they began, except that one which is still open holds up only its own lane.
    const LaneSteps* best = nullptr;
    for (const auto& [lane, steps] : lanes_) {
        if (steps.front()->open && !is_final(steps, now_ns, reported_ns)) continue;
        if (best == nullptr || steps.front()->step.begin_ns < best->front()->step.begin_ns) best = &steps;
    }
    if (best == nullptr || !is_final(*best, now_ns, reported_ns)) return nullptr;
    prefetch(best->front()->step.events);
    return best->front().get();
}

PendingStep* StepQueue::earliest() const {
    PendingStep* best = nullptr;
    for (const auto& [lane, steps] : lanes_) {
        if (best == nullptr || steps.front()->step.begin_ns < best->step.begin_ns) best = steps.front().get();
    }
    return best;
}

void StepQueue::retire(PendingStep& step) {
    by_key_.erase(step.key);
    const auto lane = lanes_.find(step.step.lane);
    if (spare_.size() < most_spares) spare_.push_back(std::move(lane->second.front()));
    lane->second.pop_front();
    if (lane->second.empty()) lanes_.erase(lane);
}

}  // namespace ptk
