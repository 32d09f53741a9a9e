// llama-server's queue: when each request came, which slot took it, and how it ended. The server is a shared library in
// current builds, whose calls to itself can be hooked. Of its objects, only the ids at their fronts are read.
#pragma once

#include "ggml/llama/lanes.hpp"

namespace ptk::ggml {

/// The server is giving the slot to a task, or taking it back.
void on_slot_changed(LlamaLane& lane, int32_t slot);

/// A token has been chosen for the slot.
void on_slot_token(const LlamaLane& lane, int32_t slot, int32_t token);

/// For a lane that has just been named: makes its metrics exist, if its queue is sure to stay unseen.
void note_hidden_queue(const LlamaLane& lane);

}  // namespace ptk::ggml
