#include "trace/live/assembling/assembler.hpp"

#include <algorithm>

#include "core/platform/ticks.hpp"

namespace ptk {
namespace {

constexpr size_t max_open_spans = 4096;
constexpr size_t max_open_steps = 4096;
/// Keeps the sum of a corrupt segment's steps from overflowing.
constexpr int64_t longest_counted_ns = 3'600'000'000'000;

}  // namespace

Assembler::Assembler(const Catalog& catalog, Sink& sink, AssemblyOptions options)
    : catalog_(catalog), sink_(sink), options_(options), queue_(options.hold_times) {
    unattributed_.serial = queue_.next_serial();
}

Assembler::Thread& Assembler::thread(uint64_t tid, uint32_t track) {
    return threads_.try_emplace(tid, Thread{.tid = tid, .track = track}).first->second;
}

void Assembler::end_thread(uint64_t tid, int64_t at_ns) {
    const auto found = threads_.find(tid);
    if (found == threads_.end()) return;
    close_spans(found->second, at_ns);
    launches_.joined(tid, 0, at_ns);
    threads_.erase(found);
}

PendingStep& Assembler::named(uint64_t key) {
    if (PendingStep* pending = queue_.find(key)) return *pending;
    lose_late_event(key);
    return unattributed_;
}

void Assembler::lose_late_event(uint64_t key) {
    const bool is_earlier =
        first_own_key_ == 0 || (segment_of(key) == segment_of(first_own_key_) && key < first_own_key_);
    if (reading_since_ns_ == no_time || !is_earlier) lose(Loss::late_event);
}

void Assembler::begin_span(Thread& thread, uint64_t key, uint32_t site, int64_t at_ns) {
    if (thread.spans.size() == max_open_spans) return lose(Loss::step_overflow);
    const bool work = is_work(catalog_.sites[site].line);
    PendingStep& step = target(thread);
    step.running_work += work;
    thread.spans.push_back({{.begin_ns = at_ns, .site = site, .track = thread.track}, key, work, &step});
}

void Assembler::end_span(Thread& thread, uint64_t key, int64_t at_ns) {
    const auto span = std::find_if(thread.spans.rbegin(), thread.spans.rend(),
                                   [key](const OpenSpan& each) { return each.key == key; });
    if (span == thread.spans.rend()) return;  // It began before reading did, or its start was lost.
    close_span(*span, at_ns);

    // A coarse clock can give a span the same times as those inside it, and it must come before them.
    std::vector<Event>& events = span->step->step.events;
    for (size_t i = events.size(); i-- > 1 && events[i - 1].end_ns >= at_ns;) std::swap(events[i - 1], events[i]);
    thread.spans.erase(std::next(span).base());
}

void Assembler::close_span(const OpenSpan& span, int64_t at_ns) {
    Event event = span.event;
    event.end_ns = std::max(at_ns, event.begin_ns);
    span.step->running_work -= span.is_work;
    add(*span.step, event);
}

void Assembler::close_spans(Thread& thread, int64_t at_ns) {
    for (const OpenSpan& span : thread.spans) close_span(span, at_ns);
    thread.spans.clear();
}

void Assembler::apply_step_changes(int64_t at_ns) {
    launches_.only_open(open_.size() == 1 ? open_.front()->key : 0, at_ns);
    for (auto& [tid, thread] : threads_) {
        launches_.joined(tid, thread.joined != nullptr ? thread.joined->key : 0, at_ns);
        PendingStep& now = target(thread);
        for (OpenSpan& span : thread.spans) {
            if (span.is_work || span.step == &now) continue;
            if (at_ns > span.event.begin_ns) {
                close_span(span, at_ns);
                span.event.begin_ns = at_ns;
                span.event.flags |= Event::continued;
            }
            span.step = &now;
        }
    }
}

void Assembler::join(Thread& thread, uint64_t key, int64_t at_ns) {
    PendingStep* pending = queue_.find(key);
    thread.joined = pending != nullptr && pending->open ? pending : nullptr;
    apply_step_changes(at_ns);
}

void Assembler::close_step(PendingStep& pending, int64_t at_ns) {
    pending.open = false;
    closed_ns_ += std::clamp<int64_t>(at_ns - pending.step.begin_ns, 0, longest_counted_ns);
    std::erase(open_, &pending);
    for (auto& [tid, thread] : threads_) {
        if (thread.joined == &pending) thread.joined = nullptr;
    }
    apply_step_changes(at_ns);
}

/// A probe may report a step's end with an earlier time. Events since that time are moved out of the step.
void Assembler::disown_events_after(PendingStep& pending, int64_t end_ns) {
    Step& step = pending.step;
    if (step.events.empty() || (step.events.back().end_ns <= end_ns && !pending.has_late_events)) return;
    std::erase_if(step.events, [&](const Event& event) {
        const bool later = launched_ns(step, event) >= end_ns + catalog_.tracks[event.track].is_device();
        if (later) copy_event(step, event, unattributed_.step);
        return later;
    });
}

void Assembler::update_step(Thread& thread, const StepUpdate& update) {
    const StepState state = update.aux.state;
    const bool closed_early =
        state == StepState::ended ? closed_early_.erase(update.key) != 0 : closed_early_.contains(update.key);
    PendingStep* pending = queue_.find(update.key);
    if (pending == nullptr) {
        if (closed_early) return;
        if (state == StepState::amended) return lose_late_event(update.key);
        if (open_.size() == max_open_steps) return lose(Loss::corrupt_input);
        pending = &queue_.add(update.key, update.lane, update.begin_ns);
        has_steps_ = true;
        if (first_own_key_ == 0 && update.begin_ns >= reading_since_ns_) first_own_key_ = update.key;
        pending->tid = thread.tid;
        pending->open = true;
        pending->step.incomplete = state != StepState::begun;
        open_.push_back(pending);
    }
    Step& step = pending->step;
    step.phase = update.aux.phase;
    step.sampled_out = !update.aux.timed;
    step.input_tokens = update.input_tokens;
    step.output_tokens = update.output_tokens;
    if (state == StepState::begun) return join(thread, update.key, update.at_ns);
    if (state == StepState::amended) return;

    const int64_t end_ns = std::max(update.at_ns, step.begin_ns);
    // A step that ends at the time where it paused keeps the counts that it had then.
    if (!pending->has_end || end_ns != step.end_ns) step.counts = update.counts;
    step.end_ns = end_ns;
    pending->has_end = true;
    pending->was_paused |= state == StepState::paused;
    if (state == StepState::ended && pending->open) {
        close_step(*pending, end_ns);
        disown_events_after(*pending, end_ns);
    }
}

void Assembler::mark_incomplete(int64_t from_ns, int64_t to_ns) {
    // The missing records may include reports of device work that was launched much earlier.
    from_ns = std::min(from_ns, launches_.reported_ns());
    outside_steps_.losses.push_back({from_ns, std::min(to_ns, monotonic_ns())});
    queue_.for_each([&](PendingStep& pending) {
        if (pending.step.begin_ns <= to_ns && (pending.open || pending.step.end_ns >= from_ns)) {
            pending.step.incomplete = true;
        }
    });
}

void Assembler::gap(Thread& thread, int64_t from_ns, int64_t to_ns) {
    mark_incomplete(from_ns, to_ns);
    close_spans(thread, from_ns);
    thread.joined = nullptr;
    // The ends of this thread's steps may be among what is missing.
    for (PendingStep* pending : std::vector{open_}) {
        if (pending->tid != thread.tid) continue;
        close_step(*pending, from_ns);
        closed_early_.insert(pending->key);
    }
}

void Assembler::deliver_unattributed() {
    if (unattributed_.step.empty()) return;
    sink_.on_unattributed(catalog_, unattributed_.step);
    unattributed_.step.clear();
    unattributed_.serial = queue_.next_serial();
}

void Assembler::deliver_step(PendingStep& pending, int64_t now_ns) {
    if (pending.open) {
        close_step(pending, pending.has_end ? pending.step.end_ns : now_ns);
        closed_early_.insert(pending.key);
        if (pending.has_end) disown_events_after(pending, pending.step.end_ns);
    }
    pending.step.incomplete |= pending.running_work != 0;
    settle_late_work(pending);
    for (auto& [tid, thread] : threads_) {
        for (OpenSpan& span : thread.spans) {
            if (span.step != &pending) continue;
            span.step = &unattributed_;
            unattributed_.running_work += span.is_work;
        }
    }
    if (pending.has_end) {
        sink_.on_step(catalog_, pending.step);
    } else {
        for (const Event& event : pending.step.events) copy_event(pending.step, event, unattributed_.step);
        // An incomplete step's end may be among the lost records, so it is not counted as unfinished. Its end record
        // may also still arrive, and must then be able to add the step again.
        if (pending.step.incomplete) closed_early_.erase(pending.key);
        unfinished_steps_ += !pending.step.incomplete;
    }
    queue_.retire(pending);
}

/// Whether the step's thread is waiting for a device. A probe pauses a step once its work is launched, and that wait
/// may be long, so such a step is not ended for having been paused too long.
bool Assembler::is_waiting(const PendingStep& pending) const {
    const auto thread = threads_.find(pending.tid);
    return thread != threads_.end() && std::ranges::any_of(thread->second.spans, [&](const OpenSpan& span) {
               return span.step == &pending && catalog_.sites[span.event.site].line == Line::sync;
           });
}

const Step* Assembler::running_prompt() const {
    const auto found = std::ranges::find_if(open_, [](const PendingStep* each) {
        return !each->has_end && each->step.input_tokens != 0 && has_prompt(each->step.phase);
    });
    return found != open_.end() ? &(*found)->step : nullptr;
}

int64_t Assembler::busy_ns(int64_t now_ns) const {
    int64_t ns = closed_ns_;
    for (const PendingStep* pending : open_) {
        ns += std::clamp<int64_t>((pending->has_end ? pending->step.end_ns : now_ns) - pending->step.begin_ns, 0,
                                  longest_counted_ns);
    }
    return ns;
}

void Assembler::deliver(int64_t now_ns) {
    if (options_.end_paused_after_ns) {
        for (PendingStep* pending : std::vector{open_}) {
            if (!pending->has_end || now_ns - pending->step.end_ns < *options_.end_paused_after_ns) continue;
            if (is_waiting(*pending)) continue;
            close_step(*pending, pending->step.end_ns);
            disown_events_after(*pending, pending->step.end_ns);
            closed_early_.insert(pending->key);
        }
    }
    deliver_unattributed();
    while (PendingStep* pending = queue_.next_final(now_ns, launches_.reported_ns())) deliver_step(*pending, now_ns);
    launches_.forget_before(now_ns - 2 * options_.hold_times.most_ns);
}

void Assembler::finish(int64_t last_ns) {
    for (auto& [tid, thread] : threads_) close_spans(thread, last_ns);
    deliver_unattributed();
    while (PendingStep* pending = queue_.earliest()) deliver_step(*pending, last_ns);
    deliver_unattributed();
}

}  // namespace ptk
