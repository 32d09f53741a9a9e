#include "ggml/llama/lanes.hpp"

#include <algorithm>
#include <array>

#include "core/platform/host_state.hpp"
#include "core/platform/lock.hpp"
#include "core/platform/platform.hpp"
#include "ggml/engine.hpp"
#include "ggml/graph/graph_steps.hpp"
#include "ggml/llama/lane_settings.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

constexpr size_t max_contexts = 256;
/// No person answers sooner.
constexpr uint64_t shortest_user_wait_ns = 100'000'000;

constinit Mutex lanes_mutex;
constinit std::array<LlamaLane, max_contexts> lanes{};
constinit size_t lane_count = 0;
constinit bool engine_samples = false;
constinit uint64_t samplers_made = 0;

/// A signal handler that calls exit() may free a context, and so come for the lock too.
struct LanesLock {
    SignalsHeld held;
    Locked lock{lanes_mutex};
};

std::span<LlamaLane> all_lanes() { return {lanes.data(), load_acquire(lane_count)}; }

void end_step(LlamaLane& lane) {
    pertoken_private_step_end_at({load_relaxed(lane.step)}, Ticks{load_relaxed(lane.last_active)});
}

bool is_warm_up(const LlamaLane& lane, const Batch& batch) {
    if (lane.warming_up) return true;
    // llama-bench clears a new context, warms it up with the test itself, and clears it before each repetition.
    if (std::string_view{platform::program_name()} == "llama-bench") return lane.clears < 2;
    if (lane.has_worked || batch.size != 2 || batch.tokens == nullptr) return false;
    // The server tries the cache out with two zeros, and some programs warm up without saying so.
    const void* vocabulary = engine::vocabulary_of(engine::model_of(lane.context));
    return (batch.tokens[0] == 0 && batch.tokens[1] == 0) ||
           (vocabulary != nullptr && batch.tokens[0] == engine::first_token(vocabulary) &&
            batch.tokens[1] == engine::last_token(vocabulary));
}

void make_draft(LlamaLane& draft, LlamaLane& main) {
    if (draft.role == Role::draft || draft.has_draft || main.role == Role::draft) return;
    draft.role = Role::draft;
    main.has_draft = true;
    name_role(draft);
}

BatchVerdict classify(LlamaLane& lane, const Batch& batch) {
    // Speculation shows as two contexts on one thread that feed each other's tokens.
    LlamaLane* other = thread_state.lane != &lane ? thread_state.lane : nullptr;
    LlamaLane* sampler = thread_state.last_sampled != &lane ? thread_state.last_sampled : nullptr;
    const bool last_only = batch.size == 1 || batch.outputs == nullptr || batch.outputs[0] == 0;
    if (sampler != nullptr && lane.has_worked && last_only && batch.tokens != nullptr &&
        batch.tokens[batch.size - 1] == sampler->sequences.last_token()) {
        make_draft(lane, *sampler);
    }
    Memory* memory = batch.positions == nullptr ? engine::memory_of(lane.context) : nullptr;
    const BatchVerdict verdict = lane.sequences.on_batch(
        batch,
        {.next_position = memory != nullptr ? engine::last_position(memory, 0) + 1 : 0,
         .engine_samples = load_relaxed(engine_samples),
         .request_began = load_relaxed(lane.sampler_was_reset) || lane.samplers_seen != load_relaxed(samplers_made),
         .follows_other_sampler = other != nullptr && other == sampler,
         .is_draft = lane.role == Role::draft});
    if (verdict.verifies && other != nullptr && other == sampler) make_draft(*other, lane);
    return verdict;
}

void begin_step(LlamaLane& lane, Ticks entry) {
    lane.awaited_user = false;
    lane.sampled_tokens = 0;
    lane.output_counted = false;
    thread_state.lane = &lane;
    thread_state.sampling = nullptr;
    store_relaxed(lane.last_active, raw(entry));
    store_relaxed(
        lane.step,
        pertoken_private_step_begin_at(lane.lane, lane.phase, lane.input_tokens, lane.output_tokens, entry).id);
}

void count_token(LlamaLane& lane) {
    lane.requests.on_token(lane.sequences.on_sampled(lane.output));
    if (++lane.sampled_tokens <= lane.output_tokens) return;
    lane.output_tokens = lane.sampled_tokens;
    pertoken_step_set_tokens({lane.step}, lane.input_tokens, lane.output_tokens);
}

/// An interactive program may decode, wait for its user, reset its sampler, and then go on with the same prompt or
/// sample from the same output. A drafter resets at that point too, but at once.
void end_step_if_user_was_awaited() {
    LlamaLane* lane = probing() ? thread_state.lane : nullptr;
    const uint64_t step = lane != nullptr ? pertoken_private_own_step().id : 0;
    if (step == 0 || step != load_relaxed(lane->step) || lane->sampled_tokens != 0) return;
    if (lane->role == Role::draft || lane->has_draft || lane->sequences.in_batch().size() != 1) return;
    if (pertoken_histogram_record_since({}, {load_relaxed(lane->last_active)}) < shortest_user_wait_ns) return;
    lane->requests.release();
    end_step(*lane);
    lane->awaited_user = true;
}

}  // namespace

LlamaLane* known_lane(const Context* context) {
    if (context == nullptr) return nullptr;
    LlamaLane* latest = thread_state.lane;
    if (latest != nullptr && load_relaxed(latest->context) == context) return latest;
    for (LlamaLane& lane : all_lanes()) {
        if (load_acquire(lane.context) == context) return &lane;
    }
    return nullptr;
}

LlamaLane* lane_of(Context* context) {
    if (LlamaLane* known = known_lane(context); known != nullptr || context == nullptr) return known;
    const ModelName model = model_name_of(context);
    const Memory* memory = engine::memory_of(context);
    const LanesLock lock;
    LlamaLane* lane = lane_count < max_contexts ? &lanes[lane_count] : nullptr;
    if (lane == nullptr) {
        // A program that makes a context for each request goes round the same lanes.
        for (LlamaLane& freed : lanes) {
            if (freed.context == nullptr && (lane == nullptr || freed.model_hash == model.hash)) lane = &freed;
        }
    }
    if (lane == nullptr) {
        pertoken_private_lose(Loss::table_full, 1);
        return nullptr;
    }
    const bool same_model = lane->model_hash == model.hash && lane->role == Role::main;
    *lane = {.memory = memory, .lane = same_model ? lane->lane : pertoken_lane{}, .model_hash = model.hash};
    store_release(lane->context, context);
    if (lane_count < max_contexts) store_release(lane_count, lane_count + 1);
    return lane;
}

void on_context_freed(Context* context) {
    LlamaLane* lane = known_lane(context);
    if (lane == nullptr) return;
    lane->requests.release();
    end_step(*lane);
    lane->sequences.release();
    const LanesLock lock;
    store_release(lane->context, nullptr);
}

void on_memory_cleared(const Memory* memory) {
    const LanesLock lock;
    for (LlamaLane& lane : all_lanes()) {
        if (lane.context != nullptr && lane.memory == memory) ++lane.clears;
    }
}

void begin_decode(LlamaLane& lane, const Batch& batch, bool encoding) {
    CallScope::forget_all_but_decode();
    prepare_thread();
    end_graph_step();
    name_lane(lane);
    const Ticks entry = ticks_now();

    const bool warm_up = is_warm_up(lane, batch);
    const BatchVerdict verdict = warm_up    ? BatchVerdict{.phase = Phase::other}
                                 : encoding ? BatchVerdict{}
                                            : classify(lane, batch);
    LlamaLane* before = thread_state.lane;
    if (before != nullptr && pertoken_private_own_step().id == load_relaxed(before->step)) {
        // A draft only ever runs in the middle of its main lane's generation.
        const bool paired =
            (before->role == Role::draft && lane.has_draft) || (before->has_draft && lane.role == Role::draft);
        const bool continues = before == &lane ? verdict.continues : paired && verdict.phase != Phase::prefill;
        if (continues && before->has_worked) store_relaxed(before->last_active, raw(entry));
        end_step(*before);
    }
    // Its step is still open if the context has come here from another thread.
    if (verdict.continues && lane.has_worked) store_relaxed(lane.last_active, raw(entry));
    end_step(lane);

    lane.has_worked |= !warm_up;
    lane.samplers_seen = load_relaxed(samplers_made);
    store_relaxed(lane.sampler_was_reset, false);
    lane.input_tokens = static_cast<uint32_t>(batch.size);
    // A benchmark samples nothing, and reports each decoded token as generated.
    lane.output_tokens = load_relaxed(engine_samples) ? 0 : verdict.decoding;
    lane.phase = verdict.phase;
    begin_step(lane, entry);
    if (lane.role == Role::draft) {
        lane.requests.release();
    } else if (!warm_up && !encoding && load_relaxed(engine_samples)) {
        lane.requests.on_step(lane.lane, {lane.step}, lane.sequences);
    }
}

void finish_decode(LlamaLane& lane, int32_t status) {
    if (status != 0) {
        // The engine took none of the batch, and will offer it again.
        lane.input_tokens = lane.output_tokens = 0;
        pertoken_step_set_tokens({lane.step}, 0, 0);
    }
    pause_llama_step();
}

void pause_llama_step() {
    LlamaLane* lane = thread_state.lane;
    if (lane == nullptr) return;
    const pertoken_step step = pertoken_private_own_step();
    if (step.id == 0 || step.id != load_relaxed(lane->step)) return;
    const Ticks time = ticks_now();
    store_relaxed(lane->last_active, raw(time));
    pertoken_private_step_pause(step, time);
}

void end_llama_step() {
    LlamaLane* lane = thread_state.lane;
    if (lane != nullptr && pertoken_private_own_step().id == load_relaxed(lane->step)) end_step(*lane);
}

void note_engine_samples() { store_relaxed(engine_samples, true); }

void note_new_sampler() {
    note_engine_samples();
    __atomic_add_fetch(&samplers_made, 1, __ATOMIC_RELAXED);
}

bool uses_samplers() { return load_relaxed(samplers_made) != 0; }

void note_sampler_reset(const Sampler* sampler) {
    end_step_if_user_was_awaited();
    for (LlamaLane& lane : all_lanes()) {
        if (load_relaxed(lane.sampler) == sampler) store_relaxed(lane.sampler_was_reset, true);
    }
}

void resume_after_user(LlamaLane& lane) {
    if (!lane.awaited_user) return;
    lane.input_tokens = lane.output_tokens = 0;
    begin_step(lane, ticks_now());
    lane.requests.on_step(lane.lane, {lane.step}, lane.sequences);
    pause_llama_step();
}

void note_sampled(LlamaLane& lane) {
    note_engine_samples();
    lane.samplers_seen = load_relaxed(samplers_made);
    store_relaxed(lane.sampler_was_reset, false);
    lane.output_counted = true;
    thread_state.last_sampled = &lane;
    // Not every program accepts its tokens. One that does may also sample guesses, as lookahead decoding does.
    lane.may_be_guess = lane.sequences.last_token() >= 0;
    if (!lane.may_be_guess) count_token(lane);
}

void note_accepted(LlamaLane& lane, int32_t token) {
    if (lane.may_be_guess) count_token(lane);
    lane.output_counted = false;
    lane.sequences.on_accepted(token);
}

void forget_steps_of_lanes() {
    lanes_mutex.reset_in_child();
    for (LlamaLane& lane : all_lanes()) lane.step = 0;
    thread_state.graph_step = {};
}

}  // namespace ptk::ggml
