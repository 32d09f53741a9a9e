#include "trace/live/assembling/step_on_finder.hpp"

#include <algorithm>
#include <map>

#include "trace/live/assembling/event_sets.hpp"

namespace ptk {
namespace {

/// How many steps may begin on other threads while one is open, and its events still be found.
constexpr size_t most_overlapping = 64;

}  // namespace

LaunchOrder launch_order(const Catalog& catalog, const EventSet& set, const Event& event) {
    if (!catalog.tracks[event.track].is_device()) return thread_order(event.begin_ns);
    return {launched_ns(set, event), event.begin_ns};
}

uint32_t thread_of(const Catalog& catalog, const EventSet& set, const Event& event) {
    if (!catalog.tracks[event.track].is_device()) return event.track;
    return event.detail != no_index ? set.details[event.detail].launch_track : no_index;
}

int StepOnFinder::rank_of(const Catalog& catalog, const Event& event) {
    while (site_ranks_.size() <= event.site) {
        const std::string& name = catalog.sites[site_ranks_.size()].name;
        site_ranks_.push_back(name == text_ ? 3 : name.find(text_) != std::string::npos ? 1 : 0);
    }
    const int rank = site_ranks_[event.site];
    return rank != 0 && !catalog.tracks[event.track].is_device() ? rank + 1 : rank;
}

std::vector<FoundStep> StepOnFinder::find(const Catalog& catalog, const EventSet& set) {
    if (text_.empty()) return {};
    for (const Event& event : set.events) best_rank_ = std::max(best_rank_, rank_of(catalog, event));
    std::vector<FoundStep> marks;
    for (const Event& event : set.events) {
        if (best_rank_ == 0 || rank_of(catalog, event) != best_rank_) continue;
        if (catalog.tracks[event.track].is_device()) {
            const LaunchOrder order = launch_order(catalog, set, event);
            marks.push_back({order, FoundStep::unending, no_index, order.first});
        } else {
            const LaunchOrder until =
                event.end_ns > event.begin_ns ? LaunchOrder{event.end_ns, no_time} : FoundStep::unending;
            marks.push_back({{event.begin_ns, no_time}, until, event.track, event.end_ns});
        }
    }
    std::ranges::sort(marks, [](const FoundStep& a, const FoundStep& b) {
        return std::tie(a.from, b.until) < std::tie(b.from, a.until);
    });

    std::vector<FoundStep> steps;
    std::map<uint32_t, size_t> latest;
    for (const FoundStep& mark : marks) {
        if (const auto found = latest.find(mark.thread); found != latest.end()) {
            FoundStep& before = steps[found->second];
            if (before.until == FoundStep::unending && before.from < mark.from) {
                before.until = mark.from;
                before.end_ns = mark.from.first;
            }
            if (mark.from < before.until) continue;
        }
        latest[mark.thread] = steps.size();
        steps.push_back(mark);
    }
    return steps;
}

size_t step_at(const std::vector<FoundStep>& steps, LaunchOrder order, uint32_t thread) {
    const auto begun =
        static_cast<size_t>(std::ranges::upper_bound(steps, order, {}, &FoundStep::from) - steps.begin());
    size_t found = steps.size();
    size_t open = 0;
    for (size_t i = begun; i-- > 0 && begun - i <= most_overlapping;) {
        if (order >= steps[i].until) continue;
        if (steps[i].thread == thread || steps[i].thread == no_index) return i;
        found = i;
        ++open;
    }
    return open == 1 ? found : steps.size();
}

}  // namespace ptk
