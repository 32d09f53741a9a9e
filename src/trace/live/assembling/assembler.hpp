// Gives each event of one process to its step. It is told what happened in the order of time, across all threads.
//
// An event goes to the step that it names, else its thread's, else the only open one, else to no step. Work (ops,
// collectives, copies) stays whole with the step in which it began. Any other span is cut where its thread's step
// changes, so that each step has the part during which the thread worked for it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/segment/records.hpp"
#include "trace/live/assembling/event_sets.hpp"
#include "trace/live/assembling/launch_history.hpp"
#include "trace/live/assembling/step_queue.hpp"
#include "trace/model.hpp"

namespace ptk {

using Losses = std::array<uint64_t, loss_count>;

struct AssemblyOptions {
    HoldTimes hold_times;
    /// Ends a paused step after this long, for live views such as `top`. Without it, a step stays open for as long as
    /// its generation might go on, and a stall of any length is seen.
    std::optional<int64_t> end_paused_after_ns;
};

/// What a step record says.
struct StepUpdate {
    uint64_t key = 0;
    uint32_t lane = 0;
    StepAux aux{};
    int64_t begin_ns = 0;
    int64_t at_ns = 0;
    uint32_t input_tokens = 0;
    uint32_t output_tokens = 0;
    std::vector<CountValue> counts;
};

class Assembler {
public:
    struct OpenSpan {
        Event event;
        uint64_t key;  ///< identifies the span in its end record
        bool is_work;
        PendingStep* step;
    };
    /// A thread of the process, over all the segments that it writes to.
    struct Thread {
        uint64_t tid = 0;
        uint32_t track = 0;
        PendingStep* joined = nullptr;
        std::vector<OpenSpan> spans;
    };

    Assembler(const Catalog& catalog, Sink& sink, AssemblyOptions options);

    /// The reference lasts until end_thread().
    Thread& thread(uint64_t tid, uint32_t track);
    void end_thread(uint64_t tid, int64_t at_ns);

    void begin_span(Thread& thread, uint64_t key, uint32_t site, int64_t at_ns);
    void end_span(Thread& thread, uint64_t key, int64_t at_ns);
    void update_step(Thread& thread, const StepUpdate& update);
    void join(Thread& thread, uint64_t key, int64_t at_ns);

    /// Where an event of `thread` goes now: to the step `key` if that is not 0.
    PendingStep& target(const Thread& thread, uint64_t key = 0) {
        if (key != 0) return named(key);
        if (thread.joined != nullptr) return *thread.joined;
        return open_.size() == 1 ? *open_.front() : unattributed_;
    }
    /// A new event to fill in, or null if the step has too many.
    Event* add_event(PendingStep& target) { return add_to(target, target.step.events); }
    void add(PendingStep& target, const Event& event) {
        if (Event* added = add_event(target)) *added = event;
    }
    void add(PendingStep& target, const Mark& mark) {
        if (Mark* added = add_to(target, target.step.marks)) *added = mark;
    }

    /// For what is reported after the fact. `key` is from step_of(), and may be 0.
    uint64_t step_of(const Launch& launch) const { return launches_.step_of(launch, queue_); }
    PendingStep& launched_in(uint64_t key);
    void add_count(uint64_t key, const TimedCount& count);
    void add_untimed(uint64_t key, int64_t launch_ns);
    LaunchHistory& launches() { return launches_; }
    /// The counts and losses that belonged to no step, since the last call.
    OutsideSteps take_outside_steps();

    /// The process was running before this time, so records may name steps that were never seen. That is no loss.
    void begin_reading_at(int64_t at_ns) { reading_since_ns_ = at_ns; }
    /// Records of `thread` between these times are missing.
    void gap(Thread& thread, int64_t from_ns, int64_t to_ns);
    /// Some thread could not record at all between these times.
    void mark_incomplete(int64_t from_ns, int64_t to_ns);

    /// Delivers the steps that are final, given that all records up to `now_ns` have been passed in.
    void deliver(int64_t now_ns);
    /// Delivers all remaining steps. `last_ns` is the time of the process's last record.
    void finish(int64_t last_ns);

    void lose(Loss loss, uint64_t amount = 1) { losses_[index_of(loss)] += amount; }
    const Losses& losses() const { return losses_; }
    /// The time that has been spent in steps until now. A paused step counts until its pause.
    int64_t busy_ns(int64_t now_ns) const;
    bool has_open_step() const { return !open_.empty(); }
    /// The oldest step with a prompt that has neither ended nor paused, or null.
    const Step* running_prompt() const;
    /// Steps that never ended. Their events are delivered as unattributed.
    uint64_t unfinished_steps() const { return unfinished_steps_; }
    /// Steps that were delivered before all their device work had been reported.
    uint64_t unreported_steps() const { return unreported_steps_; }
    bool has_steps() const { return has_steps_; }

private:
    static constexpr size_t max_step_events = size_t{1} << 22;

    template <class Item>
    Item* add_to(PendingStep& target, std::vector<Item>& items) {
        if (items.size() < max_step_events) [[likely]] {
            return &items.emplace_back();
        }
        target.step.incomplete = true;
        lose(Loss::step_overflow);
        return nullptr;
    }

    PendingStep& named(uint64_t key);
    void lose_late_event(uint64_t key);
    void close_span(const OpenSpan& span, int64_t at_ns);
    void close_spans(Thread& thread, int64_t at_ns);
    void close_step(PendingStep& pending, int64_t at_ns);
    void apply_step_changes(int64_t at_ns);
    void disown_events_after(PendingStep& pending, int64_t end_ns);
    void settle_late_work(PendingStep& pending);
    bool is_waiting(const PendingStep& pending) const;
    void deliver_step(PendingStep& pending, int64_t now_ns);
    void deliver_unattributed();

    const Catalog& catalog_;
    Sink& sink_;
    AssemblyOptions options_;
    StepQueue queue_;
    PendingStep unattributed_;
    std::vector<PendingStep*> open_;
    /// Steps that were closed here before their end record came, so that it does not list them again.
    std::unordered_set<uint64_t> closed_early_;
    std::unordered_map<uint64_t, Thread> threads_;
    LaunchHistory launches_;
    OutsideSteps outside_steps_;
    Losses losses_{};
    uint64_t unfinished_steps_ = 0;
    uint64_t unreported_steps_ = 0;
    int64_t closed_ns_ = 0;
    int64_t reading_since_ns_ = no_time;
    /// Of the first step to begin since then, or 0.
    uint64_t first_own_key_ = 0;
    bool has_steps_ = false;
};

}  // namespace ptk
