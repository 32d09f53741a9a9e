// A lane for each llama_context, and the bounds of its steps.
//
// A step runs from one decode's entry to the next on its thread while a generation continues. Otherwise it ends with
// its last sampling or wait. Which of the two is known only at the next decode, so meanwhile the step is paused.
#pragma once

#include <cstdint>

#include "ggml/engine_abi.hpp"
#include "ggml/llama/requests.hpp"
#include "ggml/llama/sequences.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {

/// llama.cpp lets one thread at a time use a context, and that thread owns its lane. The exception is a step that
/// another thread ends, so the fields that this takes are atomic.
struct LlamaLane {
    Context* context;  ///< null once it is freed
    const Memory* memory;
    pertoken_lane lane;  ///< the default lane until its first decode
    uint64_t model_hash;
    Role role;
    bool has_draft;
    bool described;
    bool graph_described;
    bool device_described;
    int32_t threads;
    Sequences sequences;
    LlamaRequests requests;

    bool warming_up;  ///< the engine has said so
    bool has_worked;  ///< it has had a step that was not warm-up
    uint32_t clears;
    /// The process's count of new samplers when this context last sampled or decoded, and the sampler that it used.
    uint64_t samplers_seen;
    const Sampler* sampler;
    bool sampler_was_reset;

    uint64_t step;         ///< its latest, which may be open. Atomic
    uint64_t last_active;  ///< in ticks. Atomic
    Phase phase;
    bool awaited_user;  ///< the step was ended for that, with its output not yet sampled
    uint32_t input_tokens;
    uint32_t output_tokens;
    uint32_t sampled_tokens;
    int32_t output;  ///< the one that was last fetched
    bool output_counted;
    bool may_be_guess;  ///< its token is emitted only if it is accepted
};

/// The lane of a context, made on first use. Null past the limit.
LlamaLane* lane_of(Context* context);
/// The same, but null if it has none yet.
LlamaLane* known_lane(const Context* context);
void on_context_freed(Context* context);
void on_memory_cleared(const Memory* memory);

void begin_decode(LlamaLane& lane, const Batch& batch, bool encoding);
void finish_decode(LlamaLane& lane, int32_t status);

/// The calling thread's step has lasted at least until now.
void pause_llama_step();
/// Ends the calling thread's step where it last paused.
void end_llama_step();

/// That the program has made a sampler or warmed a model up, as only those that sample their outputs do.
void note_engine_samples();
void note_new_sampler();
/// Whether the program has made any of llama.cpp's samplers.
bool uses_samplers();
void note_sampler_reset(const Sampler* sampler);
/// An output is being fetched. If the program waited for its user since it was computed, that takes a step of its own.
void resume_after_user(LlamaLane& lane);
/// A token is being drawn from the output that was last fetched.
void note_sampled(LlamaLane& lane);
void note_accepted(LlamaLane& lane, int32_t token);

/// In a forked child.
void forget_steps_of_lanes();

}  // namespace ptk::ggml
