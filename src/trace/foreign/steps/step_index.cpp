#include "trace/foreign/steps/step_index.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "trace/error.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

constexpr size_t max_suggestions = 8;

/// The commonest names among those that people or engines gave to spans.
std::vector<std::string> suggestions(const Timeline& timeline) {
    std::map<std::string_view, int64_t> counts;
    for (const Spans* list : {&timeline.marks, &timeline.spans}) {
        for (const Span& span : *list) {
            const Label& label = timeline.labels[span.label];
            if (label.kind == Kind::annotation || label.kind == Kind::plain) ++counts[label.site.name];
        }
    }
    std::vector<std::pair<std::string_view, int64_t>> ranked{counts.begin(), counts.end()};
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
    ranked.resize(std::min(ranked.size(), max_suggestions));
    std::vector<std::string> names;
    names.reserve(ranked.size());
    for (const auto& [name, count] : ranked) names.push_back(fmt::format("{:?} ({})", name, count));
    return names;
}

/// Leaves out the chosen labels that are not `preferred`, if some are.
template <class Preferred>
void prefer(const Timeline& timeline, std::vector<bool>& chosen, Preferred preferred) {
    std::vector<bool> fewer(chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) fewer[i] = chosen[i] && preferred(timeline.labels[i]);
    if (std::ranges::count(fewer, true) > 0) chosen = std::move(fewer);
}

}  // namespace

StepIndex::StepIndex(const Timeline& timeline, const std::string& step_on)
    : timeline_(timeline), lanes_of_rank_(timeline.ranks.size()) {
    choose_labels(step_on);
    for (const Span& mark : timeline.marks) {
        if (is_step_[mark.label]) add_step(mark);
    }
    has_marks_ = !steps_.empty();
    if (!has_marks_ && !step_on.empty()) {
        const auto names = suggestions(timeline);
        throw Error(fmt::format("--step-on: no span on a thread has {:?} in its name{}{}", step_on,
                                names.empty() ? "" : ". The trace has ", fmt::join(names, ", ")));
    }
    if (!has_marks_) add_whole_ranks();

    for (const Row& row : timeline.rows) {
        const auto own = row.device ? lanes_of_process_.end() : lanes_of_process_.find(row.process());
        lanes_of_row_.push_back(own != lanes_of_process_.end() ? &own->second : &lanes_of_rank_[row.rank]);
    }
    read_phases();
}

void StepIndex::choose_labels(const std::string& step_on) {
    is_step_.resize(timeline_.labels.size());
    for (const Span& mark : timeline_.marks) {
        const Label& label = timeline_.labels[mark.label];
        is_step_[mark.label] = step_on.empty() || label.may_be_step;
    }
    prefer(timeline_, is_step_, [&](const Label& label) { return label.site.name == step_on; });
    // Kineto repeats each mark on the device's track. That copy contains no launch calls, so it marks steps only if the
    // trace has no such calls.
    if (!timeline_.calls.empty()) {
        for (size_t i = 0; i < is_step_.size(); ++i) {
            if (timeline_.labels[i].kind == Kind::device_annotation) is_step_[i] = false;
        }
    }
    prefer(timeline_, is_step_, [](const Label& label) { return label.kind != Kind::device_annotation; });
}

StepIndex::LaneSteps& StepIndex::add_lane(const Row& row, Role role) {
    limits::marked_lanes.check(lanes_.size() + 1);
    lanes_of_process_[row.process()].push_back(static_cast<uint32_t>(lanes_.size()));
    lanes_of_rank_[row.rank].push_back(static_cast<uint32_t>(lanes_.size()));
    return lanes_.emplace_back(LaneSteps{.role = role});
}

void StepIndex::add_step(const Span& mark) {
    const Label& label = timeline_.labels[mark.label];
    const Row& row = timeline_.rows[mark.row];
    const Role role = label.mark ? label.mark->role : Role::main;
    LaneSteps* free_lane = nullptr;
    for (const uint32_t index : lanes_of_process_[row.process()]) {
        LaneSteps& lane = lanes_[index];
        const Span& last = steps_[lane.steps.back()].span;
        if (last.end_ns <= mark.begin_ns) {
            if (free_lane == nullptr && lane.role == role) free_lane = &lane;
        } else if (mark.end_ns <= last.end_ns) {
            // This mark lies inside the lane's last step. If both are of one family and on different threads, they are
            // parallel steps and need separate lanes. Otherwise it is part of that step.
            const auto& outer = timeline_.labels[last.label].mark;
            const bool same_sort = label.mark && outer ? label.mark->family == outer->family : true;
            if (last.row == mark.row || !same_sort || label.kind == Kind::device_annotation) return;
        } else if (last.row == mark.row && lane.role == role) {
            // Rounding can make a thread's marks overlap.
            free_lane = &lane;
            break;
        }
    }
    if (free_lane == nullptr) free_lane = &add_lane(row, role);
    free_lane->steps.push_back(steps_.size());
    steps_.push_back({.span = mark, .lane = static_cast<uint32_t>(free_lane - lanes_.data()), .role = role});
}

/// A step takes its phase and tokens from the outermost marks within it that state them, which may be its own mark.
void StepIndex::read_phases() {
    std::vector<int64_t> told_until(steps_.size(), INT64_MIN);
    for (const Span& span : timeline_.marks) {
        const Label& label = timeline_.labels[span.label];
        if (!label.mark || label.mark->phase == Phase::other) continue;
        if (label.kind == Kind::device_annotation && !is_step_[span.label]) continue;
        const uint32_t index = step_of(span);
        if (index == no_index) continue;
        IndexedStep& step = steps_[index];
        step.verifies |= label.mark->verifies || label.mark->role != step.role;
        if (label.mark->role != step.role || span.end_ns <= told_until[index]) continue;
        told_until[index] = span.end_ns;
        step.phase = step.phase == Phase::other || step.phase == label.mark->phase ? label.mark->phase : Phase::mixed;
        step.input_tokens += label.mark->input_tokens;
        step.output_tokens += label.mark->output_tokens;
    }
}

void StepIndex::add_whole_ranks() {
    std::vector<Span> wholes(timeline_.ranks.size(), {.begin_ns = INT64_MAX, .end_ns = INT64_MIN, .row = no_index});
    for (const Spans* list : {&timeline_.calls, &timeline_.spans, &timeline_.work}) {
        for (const Span& span : *list) {
            // These take in the profiler's own start and stop.
            if (timeline_.labels[span.label].kind == Kind::python_function) continue;
            Span& whole = wholes[timeline_.rank_of(span)];
            whole.begin_ns = std::min(whole.begin_ns, span.begin_ns);
            whole.end_ns = std::max(whole.end_ns, span.end_ns);
            if (whole.row == no_index) whole.row = span.row;
        }
    }
    std::ranges::stable_sort(wholes, {}, &Span::begin_ns);
    for (const Span& whole : wholes) {
        if (whole.row == no_index) continue;
        const auto number = static_cast<uint32_t>(steps_.size());
        steps_.push_back({.span = whole, .lane = number});
        add_lane(timeline_.rows[whole.row], Role::main).steps = {number};
    }
}

uint32_t StepIndex::first_step_of_rank(const Span& span) const {
    const std::vector<uint32_t>& lanes = lanes_of_rank_[timeline_.rank_of(span)];
    return lanes.empty() ? no_index : lanes_[lanes.front()].steps.front();
}

uint32_t StepIndex::open_step(const LaneSteps& lane, int64_t at_ns) const {
    const auto next =
        std::ranges::upper_bound(lane.steps, at_ns, {}, [&](uint32_t i) { return steps_[i].span.begin_ns; });
    if (next == lane.steps.begin()) return no_index;
    return at_ns <= steps_[next[-1]].span.end_ns ? next[-1] : no_index;
}

uint32_t StepIndex::step_of(const Span& span) const {
    if (!has_marks_) return first_step_of_rank(span);
    uint32_t chosen = no_index;
    for (const uint32_t lane : *lanes_of_row_[span.row]) {
        const uint32_t step = open_step(lanes_[lane], span.begin_ns);
        // Times in whole microseconds put a step's last brief event on its very end.
        if (step == no_index || (span.begin_ns == steps_[step].span.end_ns && span.end_ns > span.begin_ns)) continue;
        if (steps_[step].span.row == span.row) return step;
        if (chosen == no_index) chosen = step;
    }
    return chosen;
}

bool StepIndex::surrounds(const Span& span, uint32_t step) const {
    const Span& mark = steps_[step].span;
    if (span.end_ns <= mark.end_ns) return false;
    if (span.row == mark.row && span.begin_ns == mark.begin_ns) return true;
    const auto& lane = lanes_[steps_[step].lane].steps;
    const auto next = std::ranges::upper_bound(lane, step);
    return next != lane.end() && span.end_ns >= steps_[*next].span.end_ns;
}

}  // namespace ptk::foreign
