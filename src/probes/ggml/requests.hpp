// The request that each sequence of a lane is serving. Unless a server has said when it came, it arrives with the first
// batch of its prompt. It ends with its last token, which is known to be the last only once the sequence is released or
// starts on another prompt. Drafts, warm-up and programs that sample nothing have no requests.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "core/base/seen_text.hpp"
#include "core/base/vec.hpp"
#include "core/platform/ticks.hpp"
#include "core/vocabulary.hpp"

namespace ptk::ggml {

/// A step, for the requests that it works for.
struct BatchStep {
    pertoken_lane lane;
    pertoken_step step;
    Ticks begin;
};

class SequenceRequests {
public:
    /// A server has given the sequence, which is its slot, to a request that it had queued.
    void assign(int32_t sequence, pertoken_request request, Ticks arrival);
    /// Begins a request if the sequence has none.
    void join(int32_t sequence, const BatchStep& step);
    /// `sequence` is a copy of `source`, so its request arrived with that one's.
    void fork(int32_t sequence, int32_t source, BatchStep step);

    /// These pass over a sequence that has no request.
    void set_slot(int32_t sequence);
    /// The engine has taken the prompt's token at this position, which is -1 if it is not known, as may be the token.
    void add_to_prompt(int32_t sequence, int32_t position, int32_t token);
    /// Records what has been added to the prompt so far.
    void record_prompt(int32_t sequence);
    void add_tokens(int32_t sequence, uint32_t tokens);
    /// With a known ending it ends now, and otherwise at its last token.
    void end(int32_t sequence, Ending ending = Ending::unknown);
    /// For a sequence that starts on a prompt: a request that has just been assigned to it stays.
    void end_if_begun(int32_t sequence);
    /// Whether its request's arrival was seen, and not taken to be its first step.
    bool was_queued(int32_t sequence) const { return knows(sequence) && requests_[sequence].was_queued; }

    /// Ends them all.
    void release();

private:
    struct Request {
        pertoken_request handle;
        Ticks arrival;
        bool was_queued;
        bool has_joined;
        bool has_slot;
        bool has_emitted;
        uint32_t cached;
        TextCursor prompt;
    };

    bool knows(int32_t sequence) const { return sequence >= 0 && static_cast<size_t>(sequence) < requests_.size(); }
    bool make(int32_t sequence) {
        return sequence >= 0 && (knows(sequence) || requests_.resize(static_cast<size_t>(sequence) + 1));
    }

    Vec<Request> requests_;
    SeenText seen_;
};

/// Says what the step's batch held, as MarkKind::batch has it.
void record_batch(pertoken_step step, size_t sequences, uint64_t context_tokens, uint64_t bounds);

}  // namespace ptk::ggml
