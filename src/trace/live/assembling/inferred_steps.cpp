#include "trace/live/assembling/inferred_steps.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptk {
namespace {

/// Searches for steps are spaced out, since each goes through all held events.
constexpr int64_t search_interval_ns = 500'000'000;

}  // namespace

InferredSteps::InferredSteps(SharedCatalog& catalog, uint32_t process, Sink& sink,
                             const std::optional<StepInference>& inference)
    : catalog_(catalog),
      process_(process),
      sink_(sink),
      active_(inference.has_value()),
      most_held_(inference ? inference->most_held : 0),
      finder_(inference ? inference->step_on : "") {}

void InferredSteps::on_step(const Catalog& catalog, const Step& step) {
    use_own_steps();
    sink_.on_step(catalog, step);
}

void InferredSteps::on_unattributed(const Catalog& catalog, const EventSet& events) {
    if (!active_) return sink_.on_unattributed(catalog, events);
    for (const Event& event : events.events) copy_event(events, event, held_);
    held_.marks.insert(held_.marks.end(), events.marks.begin(), events.marks.end());
}

void InferredSteps::add(const OutsideSteps& more) {
    if (!active_) return;
    outside_steps_.counts.insert(outside_steps_.counts.end(), more.counts.begin(), more.counts.end());
    outside_steps_.losses.insert(outside_steps_.losses.end(), more.losses.begin(), more.losses.end());
}

void InferredSteps::release() {
    if (!held_.empty()) sink_.on_unattributed(catalog_, held_);
    held_ = {};
    outside_steps_ = {};
}

void InferredSteps::use_own_steps() {
    if (!active_) return;
    active_ = false;
    has_own_steps_ = true;
    release();
}

void InferredSteps::deliver(Step& step, uint32_t thread) {
    const auto [lane, is_new] = lanes_.try_emplace(thread, static_cast<uint32_t>(catalog_.lanes.size()));
    if (is_new) catalog_.lanes.push_back({.process = process_});
    step.lane = lane->second;
    step.incomplete = std::ranges::any_of(outside_steps_.losses, [&](const OutsideSteps::Stretch& loss) {
        return loss.from_ns <= step.end_ns && loss.to_ns >= step.begin_ns;
    });
    sink_.on_step(catalog_, step);
}

void InferredSteps::deliver_whole(std::vector<CountValue> counts, int64_t reported_ns) {
    Step step{.begin_ns = INT64_MAX, .end_ns = no_time, .counts = std::move(counts)};
    EventSet later;
    for (const Event& event : held_.events) {
        const int64_t launch_ns = launched_ns(held_, event);
        copy_event(held_, event, launch_ns < reported_ns ? step : later);
        step.begin_ns = std::min({step.begin_ns, event.begin_ns, launch_ns});
        step.end_ns = std::max(step.end_ns, std::min(event.end_ns, reported_ns - 1));
    }
    if (!step.events.empty()) {
        step.marks = std::move(held_.marks);
        held_ = std::move(later);
        deliver(step, no_index);
        ++parts_;
    }
    release();
}

void InferredSteps::deliver_marked(int64_t settled_ns) {
    const std::vector<FoundStep> marked = finder_.find(catalog_, held_);
    // A range is recorded only when it ends, so events after the last known mark may lie in one that is still open.
    const auto is_settled = [&](const FoundStep& each) { return finished_ || each.until.first < settled_ns; };
    const auto ready = static_cast<size_t>(std::ranges::find_if_not(marked, is_settled) - marked.begin());
    if (ready == 0) return;

    std::vector<Step> steps(ready);
    Step outside;
    Step kept;
    const auto target = [&](LaunchOrder order, uint32_t thread) -> Step& {
        const size_t index = step_at(marked, order, thread);
        if (index < ready) return steps[index];
        return index == marked.size() && order < marked[ready - 1].from ? outside : kept;
    };
    for (Event event : held_.events) {
        Step* step = &target(launch_order(catalog_, held_, event), thread_of(catalog_, held_, event));
        // Where an op marks the steps, they change in the middle of spans. Each step gets its part.
        const bool is_cut = marked[0].thread == no_index && !catalog_.tracks[event.track].is_device() &&
                            !is_work(catalog_.sites[event.site].line) && (event.flags & Event::in_flight) == 0;
        auto next = is_cut ? std::ranges::upper_bound(marked, thread_order(event.begin_ns), {}, &FoundStep::from)
                           : marked.end();
        for (; step != &kept && next != marked.end() && next->from.first < event.end_ns; ++next) {
            Event part = event;
            part.end_ns = next->from.first;
            copy_event(held_, part, *step);
            event.begin_ns = part.end_ns;
            event.flags |= Event::continued;
            step = &target(next->from, no_index);
        }
        copy_event(held_, event, *step);
    }
    for (const Mark& mark : held_.marks) target(thread_order(mark.at_ns), no_index).marks.push_back(mark);
    std::erase_if(outside_steps_.counts, [&](const TimedCount& count) {
        Step& step = target(thread_order(count.at_ns), count.thread);
        raise_count(step.counts, count.amount);
        return &step != &kept;
    });
    held_ = std::move(static_cast<EventSet&>(kept));

    if (!outside.empty()) sink_.on_unattributed(catalog_, outside);
    for (size_t i = 0; i < ready; ++i) {
        Step& step = steps[i];
        step.begin_ns = marked[i].from.first;
        step.end_ns = marked[i].end_ns;
        if (marked[i].until == FoundStep::unending) {
            for (const Event& event : step.events) step.end_ns = std::max(step.end_ns, event.end_ns);
        }
        deliver(step, marked[i].thread);
    }
    std::erase_if(outside_steps_.losses,
                  [&](const OutsideSteps::Stretch& loss) { return loss.to_ns < steps.back().begin_ns; });
}

void InferredSteps::advance(int64_t settled_ns) {
    if (!active_ || (held() < most_held_ && settled_ns < searched_ns_ + search_interval_ns)) return;
    searched_ns_ = settled_ns;
    const bool was_full = held() >= most_held_;
    deliver_marked(settled_ns);
    if (!was_full || held() < most_held_ / 2) return;
    if (finder_.text().empty()) return deliver_whole({}, INT64_MAX);

    // A step that these events were part of is no longer whole.
    OutsideSteps::Stretch released{no_time, settled_ns};
    for (const Event& event : held_.events) released.to_ns = std::max(released.to_ns, launched_ns(held_, event));
    overflowed_ = true;
    release();
    outside_steps_.losses.push_back(released);
}

void InferredSteps::finish(std::vector<CountValue> totals, int64_t reported_ns) {
    finished_ = true;
    if (!active_) return;
    had_pending_work_ = reported_ns != INT64_MAX;
    outside_steps_.losses.push_back({reported_ns, INT64_MAX});
    deliver_marked(INT64_MAX);
    if (finder_.has_matched()) {
        // Counts that were raised without a time could not be given to these steps. So the counts are marked as not
        // measured, and a missing one does not show as 0.
        catalog_.processes[process_].measured_counts = 0;
    } else {
        // An interrupted program has device work pending. Its one step is cut where that work was launched, so that it
        // is complete and has a ledger.
        deliver_whole(std::move(totals), reported_ns);
    }
    release();
}

std::vector<std::string> InferredSteps::notes() const {
    const std::string& program = catalog_.processes[process_].program;
    const std::string& text = finder_.text();
    std::vector<std::string> notes;
    if (has_own_steps_ && !text.empty()) {
        notes.push_back(fmt::format("{} marks its own steps, so --step-on does not apply to it.", program));
    } else if (parts_ != 0 && !text.empty()) {
        notes.push_back(fmt::format(
            "--step-on: no range, label or op of {} has '{}' in its name, so all of it is one step.", program, text));
    } else if (parts_ != 0 && !has_own_steps_) {
        notes.push_back(
            fmt::format("{} marked no steps, so all of it is one{}. Name a range, label or op with --step-on to "
                        "divide it.",
                        program, parts_ == 1 ? "" : fmt::format(", cut at every {} events", most_held_)));
    } else if (parts_ != 0) {
        notes.push_back(fmt::format("What {} did before its first step is shown on a lane of its own.", program));
    }
    if (had_pending_work_) {
        notes.push_back(
            fmt::format("{} ended with device work pending, so the ledger stops where that began.", program));
    }
    if (overflowed_) {
        notes.push_back(
            fmt::format("--step-on: more than {} events came before a step could be closed, and were left "
                        "out of the steps.",
                        most_held_));
    }
    return notes;
}

}  // namespace ptk
