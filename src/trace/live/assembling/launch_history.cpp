#include "trace/live/assembling/launch_history.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// Bounds the memory whatever the rate of steps. It applies only while no queue has unreported work.
constexpr size_t most_changes = 1 << 17;

bool had_ended(const PendingStep* pending, int64_t at_ns) {
    return pending != nullptr && !pending->open && pending->step.end_ns < at_ns;
}

}  // namespace

void LaunchHistory::note(History& history, uint64_t key, int64_t at_ns) {
    if (key == (history.empty() ? 0 : history.back().key)) return;
    history.push_back({history.empty() ? at_ns : std::max(at_ns, history.back().at_ns), key});
}

uint64_t LaunchHistory::key_at(const History& history, int64_t at_ns) {
    const auto after = std::ranges::upper_bound(history, at_ns, {}, &Change::at_ns);
    return after != history.begin() ? std::prev(after)->key : 0;
}

void LaunchHistory::forget_before(int64_t ns) {
    const auto trim = [this, ns](History& history) {
        while (history.size() > most_changes && pending_.empty()) history.pop_front();
        while (history.size() > 1 && history[1].at_ns <= ns) history.pop_front();
    };
    trim(only_open_);
    for (auto& [tid, history] : threads_) trim(history);
    std::erase_if(threads_,
                  [](const auto& each) { return each.second.size() < 2 && key_at(each.second, INT64_MAX) == 0; });
}

uint64_t LaunchHistory::step_of(const Launch& launch, const StepQueue& steps) const {
    if (launch.key != 0) {
        // A probe names the step that was open at the launch. One that was paused may since have ended before it.
        const PendingStep* named = steps.find(launch.key);
        if (!had_ended(named, launch.at_ns) || !named->was_paused) return launch.key;
    }
    const auto thread = threads_.find(launch.tid);
    const uint64_t own = thread != threads_.end() ? key_at(thread->second, launch.at_ns) : 0;
    for (const uint64_t key : {own, key_at(only_open_, launch.at_ns)}) {
        if (key != 0 && !had_ended(steps.find(key), launch.at_ns)) return key;
    }
    return 0;
}

void LaunchHistory::pending(uint64_t queue, int64_t launch_ns) {
    if (launch_ns == no_time) {
        pending_.erase(queue);
    } else {
        pending_[queue] = launch_ns;
    }
}

int64_t LaunchHistory::reported_ns() const {
    int64_t oldest_ns = INT64_MAX;
    for (const auto& [queue, launch_ns] : pending_) oldest_ns = std::min(oldest_ns, launch_ns);
    return oldest_ns;
}

}  // namespace ptk
