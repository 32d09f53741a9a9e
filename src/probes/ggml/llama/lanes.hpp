// A lane for each llama_context.
#pragma once

#include <cstdint>
#include <span>

#include "ggml/engine_abi.hpp"
#include "ggml/llama/benchmark.hpp"
#include "ggml/llama/sequences.hpp"
#include "ggml/requests.hpp"
#include "ggml/settings.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {

/// The tokens that a server has accepted from one draft. It emits them one by one, and drops the rest if one of them
/// ends the request, so each counts only when the server turns it into text.
struct AcceptedDraft {
    struct Token {
        int32_t id;
        int32_t output;
    };
    Vec<Token> tokens;
    int32_t sequence;
    uint32_t emitted;
    /// The server fetches each emitted token's logits again for its probabilities, and turns other tokens into text.
    bool with_probabilities;
};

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
    LaneSettings settings;
    std::array<int32_t, 2> threads;
    Sequences sequences;
    SequenceRequests requests;
    BenchmarkTest benchmark;

    bool warming_up;  ///< the engine has said so
    bool has_worked;  ///< it has had a step that was not warm-up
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
    int32_t output;        ///< the one that was last fetched
    int32_t last_emitted;  ///< the sequence that last got a token
    bool output_counted;
    bool may_be_guess;  ///< its token is emitted only if it is accepted
    bool makes_text;    ///< the program has been seen to turn a sampled token into text
    AcceptedDraft draft;

    /// Whether requests come to it through a queue.
    bool is_server() const;
};

std::span<LlamaLane> all_lanes();
/// The lane of a context, made on first use. Null past the limit.
LlamaLane* lane_of(Context* context);
/// These are null if there is none yet, or if the hooks are only to pass calls on.
LlamaLane* known_lane(const Context* context);
LlamaLane* lane_with(const Memory* memory);

/// Registers the lane at its first decode, and restates settings that have changed since.
void name_lane(LlamaLane& lane);
void make_draft(LlamaLane& draft, LlamaLane& main);

void on_context_freed(Context* context);

/// In a forked child.
void forget_steps_of_lanes();

}  // namespace ptk::ggml
