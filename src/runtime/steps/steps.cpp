#include "runtime/steps/steps.hpp"

#include <pertoken/pertoken.h>

#include <algorithm>

#include "core/platform/host_state.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/step_metrics.hpp"

namespace ptk::runtime {
namespace {

// All written under the step lock.
constinit std::array<StepEntry, max_steps> entries{};
constinit uint64_t last_id = 0;
/// Entries up to this id are from before a fork. To clear them would copy a megabyte into every child.
constinit uint64_t last_inherited_id = 0;
constinit uint32_t open_count = 0;
constinit uint64_t open_ids_xor = 0;
constinit uint64_t only_open = 0;
constinit std::array<std::array<uint32_t, phase_count>, max_lanes + 1> steps_begun{};
/// The id of the open step in each entry, doubled, plus one if it is timed. It may be read with no lock.
constinit std::array<uint64_t, max_steps> open_steps{};

StepEntry* find(uint64_t id) {
    StepEntry& entry = entries[id % max_steps];
    return id > last_inherited_id && entry.id == id ? &entry : nullptr;
}

uint64_t step_of(const Thread* thread) {
    const uint64_t own = thread != nullptr ? load_relaxed(thread->step) : 0;
    return step_is_open(own) ? own : load_relaxed(only_open);
}

/// Gives what a thread has counted since the last call to the step that it has been working for.
void settle_counts(Thread& thread) {
    StepEntry* entry = find(step_of(&thread));
    const uint64_t* slots = load_acquire(thread.slots);
    for (uint32_t id = 1, end = counts_in_use(); id < end; ++id) {
        const uint64_t total = load_relaxed(slots[id]);
        if (total == thread.counted[id]) continue;
        if (entry != nullptr) entry->counts[id] += total - thread.counted[id];
        thread.counted[id] = total;
    }
}

/// Call before anything changes which step a thread works for.
void settle_all_counts() {
    for (Thread* thread : all_threads()) settle_counts(*thread);
}

void set_open(const StepEntry& entry, bool open) {
    open_count = open ? open_count + 1 : open_count - 1;
    open_ids_xor ^= entry.id;
    store_relaxed(open_steps[entry.id % max_steps], open ? entry.id << 1 | uint64_t{entry.timed} : 0);
    store_relaxed(only_open, open_count == 1 ? open_ids_xor : 0);
}

void write_step(Thread* thread, const StepEntry& entry, StepState state, Ticks time) {
    if (thread == nullptr) return;
    RingWriter& ring = thread->ring;
    ring.write(argument_tag(entry.id), raw(entry.begin));
    ring.write(argument_tag(entry.input_tokens), entry.output_tokens);
    uint8_t counts = 0;
    if (state == StepState::paused || state == StepState::ended) {
        for (uint32_t id = 1, end = counts_in_use(); id < end; ++id) {
            if (entry.counts[id] == 0) continue;
            ring.write(argument_tag(id), entry.counts[id]);
            ++counts;
        }
    }
    ring.write(make_tag(RecordType::step, entry.lane, StepAux{state, entry.phase, entry.timed, counts}.pack()),
               raw(time));
}

void join(Thread& thread, uint64_t id, Ticks time) {
    store_relaxed(thread.step, id);
    if (!thread.ring.valid()) return;
    thread.ring.write(argument_tag(id), 0);
    thread.ring.write(make_tag(RecordType::join), raw(time));
}

/// `time` is null for now, which is read after a first use has made the ring.
uint64_t begin_step(uint32_t lane, uint32_t phase, uint32_t input_tokens, uint32_t output_tokens, const Ticks* time) {
    if (!PERTOKEN_ON()) return 0;
    if (is_time_to_share_again()) [[unlikely]] {
        const KeepErrno kept;
        pertoken_share();
    }
    Thread* recorder = recording_thread();
    if (phase >= phase_count || lane > defined(DefinitionType::lane)) {
        lose(Loss::invalid_argument);
        return 0;
    }
    prepare_step_metrics(lane, static_cast<Phase>(phase));
    Thread* self = thread_local_state.self;
    // A thread often loses its core at a system call, so ours come after the step's begin and before its end.
    const Ticks begin = time != nullptr ? *time : now();
    if (recorder != nullptr) begin_usage(*recorder, begin);
    const StepLock lock;
    if (!lock) return 0;
    if (open_count == max_steps) {
        lose(Loss::table_full);
        return 0;
    }
    settle_all_counts();
    while (load_relaxed(open_steps[++last_id % max_steps]) != 0) {
    }
    StepEntry& entry = entries[last_id % max_steps];
    entry = {.id = last_id,
             .interrupted = self != nullptr ? self->step : 0,
             .beginner = self,
             .begin = begin,
             .lane = lane,
             .input_tokens = input_tokens,
             .output_tokens = output_tokens,
             .phase = static_cast<Phase>(phase),
             .timed = steps_begun[lane][phase]++ % settings.every == 0};
    set_open(entry, true);
    if (self != nullptr) store_relaxed(self->step, entry.id);
    if (recorder != nullptr) recorder->usage.step = entry.id;
    write_step(recorder, entry, StepState::begun, entry.begin);
    return entry.id;
}

/// `given` is null for now.
void stop_step(uint64_t id, StepState state, const Ticks* given) {
    if (!step_is_open(id)) return;
    Ticks time = given != nullptr ? *given : now();
    Thread* recorder = recording_thread();
    Thread* self = thread_local_state.self;
    if (recorder != nullptr && note_usage(*recorder, id, time) && given == nullptr) time = now();
    uint32_t lane = 0;
    Phase phase{};
    Ticks begin{};
    {
        const StepLock lock;
        if (!lock) return;
        StepEntry* entry = find(id);
        if (entry == nullptr || !step_is_open(id)) return;
        settle_all_counts();
        write_step(recorder, *entry, state, time);
        if (self != nullptr) publish_step(*self, *entry);
        if (state != StepState::ended) return;
        set_open(*entry, false);
        if (self != nullptr && self->step == id && step_is_open(entry->interrupted))
            join(*self, entry->interrupted, time);
        lane = entry->lane;
        phase = entry->phase;
        begin = entry->begin;
    }
    publish_duration(lane, phase, begin, time);
}

}  // namespace

bool step_is_open(uint64_t id) { return id != 0 && load_relaxed(open_steps[id % max_steps]) >> 1 == id; }

uint32_t counts_in_use() { return static_cast<uint32_t>(fixed_count_names.size()) + defined(DefinitionType::count); }

bool read_step_counts(uint64_t id, std::span<uint64_t, max_counts> out) {
    const StepLock lock;
    if (!lock) return false;
    const StepEntry* entry = find(id);
    if (entry == nullptr) return false;
    if (step_is_open(id)) settle_all_counts();
    std::ranges::copy(entry->counts, out.begin());
    return true;
}

bool began_own_step() {
    const uint64_t id = pertoken_private_own_step().id;
    if (id == 0) return false;
    const StepLock lock;
    const StepEntry* entry = lock ? find(id) : nullptr;
    return entry != nullptr && entry->beginner == thread_local_state.self;
}

bool times_ops(const Thread* thread) {
    if (settings.every == 1) return true;
    const uint64_t id = step_of(thread);
    return id == 0 || (load_relaxed(open_steps[id % max_steps]) & 1) != 0;
}

void leave_steps(const RegistryLock& registry, Thread& thread) {
    const StepLock lock{registry};
    if (!lock) return;
    settle_counts(thread);
    store_relaxed(thread.step, 0);
    thread.usage = {};
}

void forget_steps() {
    if (last_id == 0) return;
    forget_step_metrics();
    last_inherited_id = last_id;
    open_steps = {};
    open_count = 0;
    open_ids_xor = 0;
    only_open = 0;
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

pertoken_step pertoken_step_begin(pertoken_lane lane, pertoken_phase phase, uint32_t input_tokens,
                                  uint32_t output_tokens) {
    return {begin_step(lane.id, phase, input_tokens, output_tokens, nullptr)};
}

pertoken_step pertoken_private_step_begin_at(pertoken_lane lane, Phase phase, uint32_t input_tokens,
                                             uint32_t output_tokens, Ticks time) {
    return {begin_step(lane.id, static_cast<uint32_t>(phase), input_tokens, output_tokens, &time)};
}

void pertoken_step_end(pertoken_step step) { stop_step(step.id, StepState::ended, nullptr); }
void pertoken_private_step_end_at(pertoken_step step, Ticks time) { stop_step(step.id, StepState::ended, &time); }
void pertoken_private_step_pause(pertoken_step step, Ticks time) { stop_step(step.id, StepState::paused, &time); }

void pertoken_step_set_tokens(pertoken_step step, uint32_t input_tokens, uint32_t output_tokens) {
    if (step.id == 0) return;
    Thread* recorder = recording_thread();
    const StepLock lock;
    if (!lock) return;
    StepEntry* entry = find(step.id);
    if (entry == nullptr) {
        lose(Loss::late_event);
        return;
    }
    entry->input_tokens = input_tokens;
    entry->output_tokens = output_tokens;
    if (Thread* self = thread_local_state.self) publish_tokens(*self, *entry);
    write_step(recorder, *entry, StepState::amended, now());
}

void pertoken_private_step_set_phase(pertoken_step step, Phase phase) {
    if (!step_is_open(step.id)) return;
    uint32_t lane = 0;
    if (const StepLock lock; lock && find(step.id) != nullptr) lane = find(step.id)->lane;
    prepare_step_metrics(lane, phase);
    const StepLock lock;
    if (StepEntry* entry = lock ? find(step.id) : nullptr) entry->phase = phase;
}

pertoken_step pertoken_step_join(pertoken_step step) {
    if (step.id != 0) recording_thread();
    Thread* self = thread_local_state.self;
    if (self == nullptr) return {};
    const StepLock lock;
    if (!lock) return step;
    const uint64_t before = self->step;
    settle_counts(*self);
    // A thread that leaves its step, as a scheduler's does, may sleep or run other work meanwhile.
    if (step.id == 0) self->usage.step = 0;
    join(*self, step.id, now());
    return {before};
}

pertoken_step pertoken_step_current() { return {step_of(thread_local_state.self)}; }

pertoken_step pertoken_private_own_step() {
    const Thread* self = thread_local_state.self;
    return {self != nullptr && step_is_open(self->step) ? self->step : 0};
}

bool pertoken_private_times_ops() { return PERTOKEN_ON() && times_ops(thread_local_state.self); }
