#include "trace/foreign/checks/completeness.hpp"

#include <algorithm>

namespace ptk::foreign {
namespace {

/// An idle queue starts work sooner than this after its launch.
constexpr int64_t longest_start_ns = 100'000;

/// By call. A launch has no work of its own while a graph is being captured, or if device activity was not recorded.
/// In a trace that is all one step, nor do those that were still queued when the profiler stopped.
std::vector<bool> find_lost_launches(const Timeline& timeline, const StepIndex& index, const Launches& launches) {
    struct RankState {
        uint32_t last_with_work = no_index;
        int captures = 0;
    };
    std::vector<RankState> ranks(timeline.ranks.size());
    for (uint32_t i = 0; i < timeline.calls.size(); ++i) {
        if (launches.calls[i].has_work) ranks[timeline.rank_of(timeline.calls[i])].last_with_work = i;
    }
    std::vector<bool> is_lost(timeline.calls.size());
    for (uint32_t i = 0; i < timeline.calls.size(); ++i) {
        const Span& call = timeline.calls[i];
        const Label& label = timeline.labels[call.label];
        const CallFacts& facts = launches.calls[i];
        RankState& rank = ranks[timeline.rank_of(call)];
        rank.captures = std::max(rank.captures + label.captures, 0);
        const bool is_recorded = index.has_marks()
                                     ? rank.last_with_work != no_index || timeline.ranks[timeline.rank_of(call)].cut_at
                                     : rank.last_with_work != no_index && i < rank.last_with_work;
        is_lost[i] = label.launches && !facts.has_work && !facts.nested && rank.captures == 0 && is_recorded;
    }
    // The work of a runtime's call may be recorded under the driver's call inside it.
    std::vector<uint32_t> outer(timeline.rows.size(), no_index);
    for (uint32_t i = 0; i < timeline.calls.size(); ++i) {
        uint32_t& around = outer[timeline.calls[i].row];
        if (!launches.calls[i].nested) around = i;
        if (launches.calls[i].has_work && around != no_index) is_lost[around] = false;
    }
    return is_lost;
}

/// Profiling usually stops inside the last step, which then has no work.
void mark_trailing_steps(const Timeline& timeline, const StepIndex& index, const Attribution& owners,
                         std::vector<Completeness>& found) {
    const auto is_content = [&](uint32_t i) {
        const uint32_t label = timeline.spans[i].label;
        return !index.is_step(label) && timeline.labels[label].kind != Kind::python_function;
    };
    const auto has_work = [&](uint32_t step) {
        if (!timeline.work.empty()) return !owners.work.of(step).empty();
        return !owners.calls.of(step).empty() || std::ranges::any_of(owners.spans.of(step), is_content);
    };
    const auto& steps = index.steps();
    std::vector<uint32_t> last_with_work(steps.size(), no_index);  // by lane
    for (uint32_t i = 0; i < steps.size(); ++i) {
        if (has_work(i)) last_with_work[steps[i].lane] = i;
    }
    for (uint32_t i = 0; i < steps.size(); ++i) {
        const uint32_t last = last_with_work[steps[i].lane];
        const bool is_cut_off = timeline.ranks[timeline.rank_of(steps[i].span)].cut_at.has_value();
        if (i > last) found[i] = is_cut_off ? Completeness::flawed : Completeness::cut_short;
    }
}

}  // namespace

StepChecks check_steps(const Timeline& timeline, const StepIndex& index, const Launches& launches,
                       const Attribution& owners, const std::vector<bool>& is_mistimed) {
    const auto& steps = index.steps();
    const std::vector<bool> is_lost = find_lost_launches(timeline, index, launches);
    StepChecks checks{std::vector(steps.size(), Completeness::whole)};
    if (index.has_marks()) mark_trailing_steps(timeline, index, owners, checks.steps);

    std::vector<bool> follows_flaw(timeline.ranks.size());
    std::vector<int64_t> free_ns(timeline.rows.size());
    for (uint32_t i = 0; i < steps.size(); ++i) {
        if (checks.steps[i] == Completeness::cut_short) continue;
        const std::span<const uint32_t> work = owners.work.of(i);
        const auto missing = std::ranges::count_if(owners.calls.of(i), [&](uint32_t call) { return is_lost[call]; });
        const auto flaws = missing + std::ranges::count_if(work, [&](uint32_t each) { return is_mistimed[each]; });
        checks.missing_ops += missing;
        const double allowed = index.has_marks() ? 0 : most_flawed_share * static_cast<double>(work.size());
        const bool is_flawed = static_cast<double>(flaws) > allowed;

        // The wait behind work that the last step lacks would be taken for a gap.
        bool waited = false;
        auto follows = follows_flaw[timeline.rank_of(steps[i].span)];
        if (follows && !work.empty() && launches.call_of_work[work[0]] != no_index) {
            const Span& first = timeline.work[work[0]];
            const int64_t submit_ns = timeline.calls[launches.call_of_work[work[0]]].end_ns;
            waited = first.begin_ns - std::max(submit_ns, free_ns[first.row]) > longest_start_ns;
        }
        follows = is_flawed || (follows && work.empty());
        if (is_flawed || waited) checks.steps[i] = Completeness::flawed;
        for (const uint32_t each : work) {
            if (!is_mistimed[each]) free_ns[timeline.work[each].row] = timeline.work[each].end_ns;
        }
    }
    return checks;
}

}  // namespace ptk::foreign
