// The bounds, phase and input tokens of a llama_context's steps.
//
// A step runs from one decode's entry to the next on its thread while a generation continues. Otherwise it ends with
// its last sampling or wait. Which of the two is known only at the next decode, so meanwhile the step is paused.
#pragma once

#include <cstdint>

#include "ggml/llama/lanes.hpp"

namespace ptk::ggml {

void begin_decode(LlamaLane& lane, const Batch& batch, bool encoding);
void finish_decode(LlamaLane& lane, const Batch& batch, int32_t status);

/// The calling thread's step has lasted at least until now.
void pause_llama_step();
/// These end a step where it last paused: the lane's, and the calling thread's.
void end_step(LlamaLane& lane);
void end_llama_step();

/// An interactive program may decode, wait for its user, reset its sampler, and then go on with the same prompt or
/// sample from the same output. Call the first at a reset, and the second when an output is fetched.
void end_step_if_user_was_awaited();
void resume_after_user(LlamaLane& lane);

}  // namespace ptk::ggml
