// Steps, tokens and requests for a language model whose engine's API the probe cannot see, as in Ollama 0.24, or does
// not know, as after a rename in llama.cpp. Each of its graphs is a step.
//
// A step lasts until the next one's graph begins if that carries on its work, and otherwise ends with its own graph.
// Ollama runs one model's graphs on any of several threads, so one lock guards all of this.
#pragma once

#include <cstdint>
#include <span>

#include "ggml/graph/followed_sequences.hpp"
#include "ggml/requests.hpp"
#include "ggml/settings.hpp"

namespace ptk::ggml {

struct ModelLane {
    const Tensor* embeddings;
    const void* cache;
    pertoken_lane lane;
    LaneSettings settings;
    FollowedSequences sequences;
    SequenceRequests requests;
    /// As last stated: for single tokens, and for prompts.
    std::array<int, 2> threads;

    pertoken_step step;
    Phase phase;
    uint32_t input_tokens;
    uint32_t output_tokens;
    Ticks last_active;
    bool running;
    /// The graph came in splits, and the one with the logits has not been seen.
    bool awaits_logits;
    /// Its requests have yet to be given the step's tokens, which are not there until the graph has finished.
    bool owes_tokens;
};

/// Begins a step for a graph that looks tokens up. It becomes the thread's graph_step, and its lane the model_lane.
/// False if every lane is running.
bool begin_model_step(const GraphBatch& batch, std::span<const Tensor* const> nodes);

/// For any other graph. True if it has been given to a model's lane: as a later split of the step's graph, or as a step
/// of the phase `other`, such as one that shifts the cache.
bool join_model_lane(std::span<const Tensor* const> nodes);

/// The thread's step has lasted at least until now. `finished` says that no device still has its work.
void pause_model_step(bool finished);

/// The CPU back end is about to run the thread's graph on so many threads.
void note_model_threads(int threads);

/// In a forked child.
void forget_steps_of_models();

}  // namespace ptk::ggml
