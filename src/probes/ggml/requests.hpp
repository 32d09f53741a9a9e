// The request that each sequence of a lane is serving. It arrives with the first batch of its prompt, and ends with
// its last token, which is known to be the last only once the sequence is released or starts on another prompt.
// Drafts, warm-up and programs that sample nothing have no requests.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "core/base/vec.hpp"
#include "core/platform/ticks.hpp"

namespace ptk::ggml {

/// A step, for the requests that it works for.
struct BatchStep {
    pertoken_lane lane;
    pertoken_step step;
    Ticks begin;
};

class SequenceRequests {
public:
    /// Begins a request if the sequence has none.
    void join(int32_t sequence, const BatchStep& step);
    /// `sequence` is a copy of `source`, so its request arrived with that one's.
    void fork(int32_t sequence, int32_t source, BatchStep step);
    /// These pass over a sequence that has no request.
    void add_tokens(int32_t sequence, uint32_t tokens);
    void end(int32_t sequence);
    /// Ends them all.
    void release();

private:
    struct Request {
        pertoken_request handle;
        Ticks arrival;
    };

    bool knows(int32_t sequence) const { return sequence >= 0 && static_cast<size_t>(sequence) < requests_.size(); }

    Vec<Request> requests_;
};

/// Says what the step's batch held, as MarkKind::batch has it.
void record_batch(pertoken_step step, size_t sequences, uint64_t context_tokens, uint64_t bounds);

}  // namespace ptk::ggml
