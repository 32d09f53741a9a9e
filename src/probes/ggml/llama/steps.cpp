#include "ggml/llama/steps.hpp"

#include <algorithm>
#include <array>

#include "ggml/engine.hpp"
#include "ggml/graph/steps.hpp"
#include "ggml/llama/sampling.hpp"
#include "ggml/loading.hpp"
#include "ggml/nodes/progress.hpp"
#include "ggml/thread_state.hpp"
#include "runtime/steps/requests.hpp"

namespace ptk::ggml {
namespace {

/// No person answers sooner. A drafter resets its sampler at the same point, but at once.
constexpr uint64_t shortest_user_wait_ns = 100'000'000;

/// Programs warm up with those of the first and last token that the model has. The server tries its cache out with two
/// zeros.
bool is_warm_up(const LlamaLane& lane, const Batch& batch) {
    if (lane.warming_up) return true;
    if (lane.has_worked || batch.size > 2 || batch.tokens == nullptr) return false;
    const std::span tokens{batch.tokens, static_cast<size_t>(batch.size)};
    if (batch.size == 2 && tokens[0] == 0 && tokens[1] == 0) return true;
    const void* vocabulary = engine::vocabulary_of(engine::model_of(lane.context));
    if (vocabulary == nullptr) return false;
    std::array expected{engine::first_token(vocabulary), engine::last_token(vocabulary)};
    const auto* const end = std::remove(expected.begin(), expected.end(), -1);
    const size_t size = std::min<size_t>(end - expected.begin(), std::max(engine::batch_size(lane.context), 1U));
    return std::ranges::equal(tokens, std::span{expected}.first(size));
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
        batch, {.next_position = memory != nullptr ? engine::last_position(memory, 0) + 1 : 0,
                .engine_samples = engine_samples(),
                .request_began = load_relaxed(lane.sampler_was_reset) || lane.samplers_seen != samplers_made(),
                .follows_other_sampler = other != nullptr && other == sampler,
                .is_draft = lane.role == Role::draft});
    if (verdict.verifies && other != nullptr && other == sampler) make_draft(*other, lane);
    return verdict;
}

BatchVerdict judge(LlamaLane& lane, const Batch& batch, bool encoding) {
    if (lane.benchmark.is_running() && !engine_samples()) {
        BatchVerdict verdict = classify(lane, batch);
        verdict.phase = lane.benchmark.phase_of(static_cast<uint32_t>(batch.size), engine::batch_size(lane.context));
        if (verdict.phase != Phase::decode) verdict.decoding = 0;
        return verdict;
    }
    if (is_warm_up(lane, batch)) return {.phase = Phase::other};
    return encoding ? BatchVerdict{} : classify(lane, batch);
}

void begin_step(LlamaLane& lane, Ticks entry) {
    lane.awaited_user = false;
    lane.sampled_tokens = 0;
    lane.output_counted = false;
    lane.draft.tokens.clear();
    thread_state.lane = &lane;
    thread_state.sampling = nullptr;
    store_relaxed(lane.last_active, raw(entry));
    store_relaxed(
        lane.step,
        pertoken_private_step_begin_at(lane.lane, lane.phase, lane.input_tokens, lane.output_tokens, entry).id);
}

void join_requests(LlamaLane& lane, Ticks entry) {
    for (const int32_t sequence : lane.sequences.in_batch()) {
        if (!lane.sequences.carries_on(sequence)) lane.requests.end_if_begun(sequence);
        lane.requests.join(sequence, {lane.lane, {lane.step}, entry});
        if (lane.is_server()) lane.requests.set_slot(sequence);
    }
}

bool hides_queue(const LlamaLane& lane) {
    const auto was_queued = [&](int32_t sequence) { return lane.requests.was_queued(sequence); };
    return lane.is_server() && (is_run_by_ollama() || !std::ranges::all_of(lane.sequences.in_batch(), was_queued));
}

void record_prompts(LlamaLane& lane, const Batch& batch) {
    for (int32_t i = 0; i < batch.size; ++i) {
        const int32_t sequence = sequence_of(batch, i);
        lane.requests.add_to_prompt(sequence, lane.sequences.first_position(sequence),
                                    batch.tokens != nullptr ? batch.tokens[i] : -1);
    }
    for (const int32_t sequence : lane.sequences.in_batch()) lane.requests.record_prompt(sequence);
}

void end_steps_before(LlamaLane& lane, const BatchVerdict& verdict, Ticks entry) {
    LlamaLane* before = thread_state.lane;
    if (before != nullptr && pertoken_private_own_step().id == load_relaxed(before->step)) {
        // A draft only ever runs in the middle of its main lane's generation.
        const bool paired =
            (before->role == Role::draft && lane.has_draft) || (before->has_draft && lane.role == Role::draft);
        const bool continues = before == &lane ? verdict.continues : paired && verdict.phase != Phase::prefill;
        if (continues && before->phase != Phase::other) store_relaxed(before->last_active, raw(entry));
        end_step(*before);
    }
    // Its step is still open if the context has come here from another thread.
    if (verdict.continues && lane.phase != Phase::other) store_relaxed(lane.last_active, raw(entry));
    end_step(lane);
}

}  // namespace

void begin_decode(LlamaLane& lane, const Batch& batch, bool encoding) {
    CallScope::forget_all_but(Call::decode);
    thread_state.log.capacity = thread_state.log.most_exits = 0;
    prepare_thread();
    end_graph_step();
    name_lane(lane);
    const Ticks entry = ticks_now();
    const BatchVerdict verdict = judge(lane, batch, encoding);
    end_steps_before(lane, verdict, entry);

    const bool works = verdict.phase != Phase::other;
    lane.has_worked |= works;
    lane.samplers_seen = samplers_made();
    store_relaxed(lane.sampler_was_reset, false);
    lane.input_tokens = static_cast<uint32_t>(batch.size);
    // A benchmark samples nothing, and reports each decoded token as generated.
    lane.output_tokens = engine_samples() ? 0 : verdict.decoding;
    lane.phase = verdict.phase;
    begin_step(lane, entry);
    record_loading({lane.step});
    if (verdict.context_tokens != 0) {
        record_batch({lane.step}, lane.sequences.in_batch().size(), verdict.context_tokens,
                     hides_queue(lane) ? bit_of(Bound::first_token) : 0);
    }
    if (lane.role == Role::draft) {
        lane.requests.release();
    } else if (works && !encoding && engine_samples()) {
        if (hides_queue(lane)) pertoken_private_lane_serves(lane.lane, true);
        join_requests(lane, entry);
    }
    expect_progress(lane.role == Role::main ? lane.phase : Phase::other, lane.input_tokens);
}

void finish_decode(LlamaLane& lane, const Batch& batch, int32_t status) {
    constexpr int32_t no_room_in_cache = 1;
    if (status == no_room_in_cache) {
        const MarkFields mark{.kind = MarkKind::cache, .step = {lane.step}, .values = {-1, 1, 0}};
        pertoken_private_record_mark(&mark);
    }
    if (status == 0 && has_prompt(lane.phase) && !lane.sequences.in_batch().empty()) record_prompts(lane, batch);
    end_progress();
    if (status != 0) {
        lane.sequences.on_refused();
        lane.input_tokens = lane.output_tokens = 0;
        pertoken_step_set_tokens({lane.step}, 0, 0);
    }
    pause_llama_step();
    if (lane.settings.on_graph_end(lane.lane) && lane.benchmark.is_running()) {
        pertoken_lane_set(lane.lane, "engine", "llama-bench");
    }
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

void end_step(LlamaLane& lane) {
    pertoken_private_step_end_at({load_relaxed(lane.step)}, Ticks{load_relaxed(lane.last_active)});
}

void end_llama_step() {
    LlamaLane* lane = thread_state.lane;
    if (lane != nullptr && pertoken_private_own_step().id == load_relaxed(lane->step)) end_step(*lane);
}

void end_step_if_user_was_awaited() {
    LlamaLane* lane = probing() ? thread_state.lane : nullptr;
    const uint64_t step = lane != nullptr ? pertoken_private_own_step().id : 0;
    if (step == 0 || step != load_relaxed(lane->step) || lane->sampled_tokens != 0) return;
    if (lane->role == Role::draft || lane->has_draft || lane->is_server() || lane->sequences.in_batch().size() != 1)
        return;
    if (pertoken_histogram_record_since({}, {load_relaxed(lane->last_active)}) < shortest_user_wait_ns) return;
    lane->requests.release();
    end_step(*lane);
    lane->awaited_user = true;
}

void resume_after_user(LlamaLane& lane) {
    if (!lane.awaited_user) return;
    const Ticks entry = ticks_now();
    lane.input_tokens = lane.output_tokens = 0;
    begin_step(lane, entry);
    join_requests(lane, entry);
    pause_llama_step();
}

}  // namespace ptk::ggml
