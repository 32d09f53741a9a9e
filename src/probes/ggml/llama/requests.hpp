// The request that each sequence of a context is serving. It arrives with the first batch of its prompt, and ends
// with its last token, which is known to be the last only once the sequence is released or starts on another prompt.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "core/base/vec.hpp"
#include "ggml/llama/sequences.hpp"

namespace ptk::ggml {

class LlamaRequests {
public:
    /// `step` runs the batch that `sequences` saw last.
    void on_step(pertoken_lane lane, pertoken_step step, const Sequences& sequences);
    /// These pass over a sequence that has no request.
    void on_token(int32_t sequence);
    void end(int32_t sequence);
    /// Ends them all.
    void release();

private:
    bool knows(int32_t sequence) const { return sequence >= 0 && static_cast<size_t>(sequence) < requests_.size(); }

    Vec<pertoken_request> requests_;
};

}  // namespace ptk::ggml
