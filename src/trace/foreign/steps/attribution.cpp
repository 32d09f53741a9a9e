#include "trace/foreign/steps/attribution.hpp"

#include <algorithm>
#include <numeric>

namespace ptk::foreign {
namespace {

/// An idle queue starts work within microseconds of its launch.
constexpr int64_t max_launch_latency_ns = 1'000'000;

std::vector<uint32_t> owners_by_time(const Spans& spans, const StepIndex& index) {
    std::vector<uint32_t> owners;
    owners.reserve(spans.size());
    for (const Span& span : spans) owners.push_back(index.step_of(span));
    return owners;
}

/// A span around several steps, such as the generation loop, is given to no step. Otherwise it would stretch the window
/// of the step in which it began over the later ones.
std::vector<uint32_t> owners_of_spans(const Spans& spans, const StepIndex& index) {
    std::vector<uint32_t> owners = owners_by_time(spans, index);
    for (size_t i = 0; i < owners.size(); ++i) {
        if (owners[i] != no_index && index.surrounds(spans[i], owners[i])) owners[i] = no_index;
    }
    return owners;
}

std::vector<uint32_t> owners_of_work(const Timeline& timeline, const StepIndex& index, const Launches& launches,
                                     const std::vector<uint32_t>& call_owners) {
    if (!launches.any_linked()) return owners_by_time(timeline.work, index);
    std::vector<uint32_t> owners;
    owners.reserve(timeline.work.size());
    // Work with no launch record belongs to no step. The exception is a trace without step marks, whose one step gets
    // all such work that comes after the first work with a launch record.
    std::vector<uint32_t> owners_of_unlinked(timeline.ranks.size(), no_index);
    auto work = timeline.work.begin();
    for (const uint32_t call : launches.call_of_work) {
        uint32_t& owner_of_unlinked = owners_of_unlinked[timeline.rank_of(*work++)];
        owners.push_back(call == no_index ? owner_of_unlinked : call_owners[call]);
        if (call != no_index && !index.has_marks()) owner_of_unlinked = call_owners[call];
    }
    return owners;
}

/// A queue whose first work starts long after its launch was busy with work from before the trace began. That is not
/// assumed if work on another queue may explain the wait, or if the wait is tiny beside the time that the step took to
/// reach that launch.
std::vector<int64_t> find_backlog(const Timeline& timeline, const StepIndex& index, const Launches& launches,
                                  const std::vector<uint32_t>& owners) {
    std::vector<int64_t> ready_ns(index.steps().size(), no_time);
    std::vector<int64_t> busy_ns(timeline.rows.size(), no_time);
    std::vector<int64_t> most_busy_by_rank(timeline.ranks.size());
    for (size_t i = 0; i < timeline.work.size(); ++i) {
        const Span& work = timeline.work[i];
        const uint32_t call = launches.call_of_work[i];
        int64_t& most_busy_ns = most_busy_by_rank[timeline.rank_of(work)];
        int64_t& queue_busy_ns = busy_ns[work.row];
        if (queue_busy_ns == no_time && call != no_index && owners[i] != no_index) {
            const int64_t submit_ns = timeline.calls[call].end_ns;
            const int64_t lead_ns = submit_ns - index.steps()[owners[i]].span.begin_ns;
            if (work.begin_ns - submit_ns > std::max({max_launch_latency_ns, 10 * most_busy_ns, lead_ns / 100})) {
                ready_ns[owners[i]] = work.begin_ns;
            }
        }
        queue_busy_ns = std::clamp<int64_t>(queue_busy_ns, 0, INT64_MAX / 100) + (work.end_ns - work.begin_ns);
        most_busy_ns = std::max(most_busy_ns, queue_busy_ns);
    }
    return ready_ns;
}

}  // namespace

Groups::Groups(const std::vector<uint32_t>& owners, size_t step_count)
    : starts_(step_count + 2), members_(owners.size()) {
    // Adding one to no_index gives zero, so the group of no step comes first.
    for (const uint32_t owner : owners) ++starts_[owner + 1U];
    std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t i = owners.size(); i-- > 0;) members_[--starts_[owners[i] + 1U]] = i;
}

std::span<const uint32_t> Groups::of(uint32_t step) const {
    const uint32_t group = step + 1U;
    return std::span{members_}.subspan(starts_[group], starts_[group + 1] - starts_[group]);
}

Attribution attribute(const Timeline& timeline, const StepIndex& index, const Launches& launches) {
    const size_t step_count = index.steps().size();
    const auto call_owners = owners_by_time(timeline.calls, index);
    const auto work_owners = owners_of_work(timeline, index, launches, call_owners);
    return {.work = {work_owners, step_count},
            .calls = {call_owners, step_count},
            .spans = {owners_of_spans(timeline.spans, index), step_count},
            .ready_ns = find_backlog(timeline, index, launches, work_owners)};
}

}  // namespace ptk::foreign
