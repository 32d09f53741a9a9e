#include "analysis/ledger/between_steps.hpp"

#include <algorithm>

#include "analysis/ledger/batch.hpp"

namespace ptk {
namespace {

/// Bounds the memory where ends were lost.
constexpr size_t most_requests = 16384;

}  // namespace

void BetweenSteps::forget_ended(const EventSet& events) {
    for (const Mark& mark : events.marks) {
        if (mark.kind == MarkKind::request_ended) requests_.erase(mark.values[0]);
    }
    if (requests_.size() <= most_requests) return;
    std::vector<uint64_t> steps;
    steps.reserve(requests_.size());
    for (const auto& [id, step] : requests_) steps.push_back(step);
    const auto middle = steps.begin() + static_cast<ptrdiff_t>(steps.size() / 2);
    std::ranges::nth_element(steps, middle);
    std::erase_if(requests_, [&](const auto& entry) { return entry.second <= *middle; });
}

int64_t BetweenSteps::waiting_since(const Step& step, const LaneState& lane) {
    ++steps_;
    int64_t since_ns = INT64_MAX;
    bool has_requests = false;
    for (const Mark& mark : step.marks) {
        const bool joined = mark.kind == MarkKind::request_joined;
        if (!joined && mark.kind != MarkKind::request_first_token) continue;
        int64_t arrival_ns = 0;
        const int64_t age_ns = mark.values[joined ? 1 : 2];
        if (age_ns > 0 && !__builtin_sub_overflow(mark.at_ns, age_ns, &arrival_ns))
            since_ns = std::min(since_ns, arrival_ns);
        if (!joined) continue;
        has_requests = true;
        const auto [entry, is_new] = requests_.try_emplace(mark.values[0], steps_);
        if (!is_new && entry->second != steps_) since_ns = no_time;
        entry->second = steps_;
    }
    forget_ended(step);
    if (has_requests) return since_ns;
    // A benchmark's next repetition starts again from a shorter context.
    const uint64_t context = batch_facts_of(step).context;
    const bool starts_again = context != 0 && context <= lane.context;
    return (step.phase == Phase::decode || step.phase == Phase::mixed) && !starts_again ? no_time : INT64_MAX;
}

int64_t BetweenSteps::before(const Catalog& catalog, const Step& step, int64_t begin_ns, int64_t end_ns) {
    lanes_.resize(catalog.lanes.size());
    processes_.resize(catalog.processes.size());
    const Lane& described = catalog.lanes[step.lane];
    ProcessState& process = processes_[described.process];
    if (described.role == Role::draft) {
        // A pass that runs inside a main step is in that step's time.
        process.drafted_ns += std::max<int64_t>(end_ns - std::max(begin_ns, process.main_end_ns), 0);
        return 0;
    }
    LaneState& lane = lanes_[step.lane];
    const int64_t since_ns = std::max(waiting_since(step, lane), lane.end_ns);
    // Next to a step that a loss has hit, whole steps may be missing with their tokens.
    const bool is_usable =
        step.phase != Phase::other && (!step.incomplete || (catalog.has_every_step && step.input_tokens != 0));
    const bool counts = is_usable && lane.was_usable && since_ns < begin_ns;
    const int64_t ns = counts ? begin_ns - since_ns - (process.drafted_ns - lane.drafted_ns) : 0;
    lane = {std::max(lane.end_ns, end_ns), is_usable, batch_facts_of(step).context, process.drafted_ns};
    process.main_end_ns = std::max(process.main_end_ns, end_ns);
    return std::max<int64_t>(ns, 0);
}

}  // namespace ptk
