// The part of the assembler that takes what is reported after the fact: device work, and what goes with it.
#include <algorithm>
#include <utility>

#include "trace/live/assembling/assembler.hpp"

namespace ptk {

PendingStep& Assembler::launched_in(uint64_t key) {
    PendingStep& pending = key != 0 ? named(key) : unattributed_;
    pending.has_late_events = true;
    return pending;
}

void Assembler::add_count(uint64_t key, const TimedCount& count) {
    PendingStep& pending = launched_in(key);
    if (&pending == &unattributed_) {
        outside_steps_.counts.push_back(count);
    } else {
        raise_count(pending.late_counts, count.amount);
    }
}

void Assembler::add_untimed(uint64_t key, int64_t launch_ns) {
    PendingStep& pending = launched_in(key);
    if (&pending == &unattributed_) {
        outside_steps_.losses.push_back({launch_ns, launch_ns});
    } else {
        pending.step.incomplete = true;
    }
}

void Assembler::settle_late_work(PendingStep& pending) {
    Step& step = pending.step;
    for (const CountValue& count : pending.late_counts) raise_count(step.counts, count);
    if (!pending.has_end || step.end_ns < launches_.reported_ns()) return;
    step.incomplete = true;
    ++unreported_steps_;
}

OutsideSteps Assembler::take_outside_steps() { return std::exchange(outside_steps_, {}); }

}  // namespace ptk
