// Tells prefill from decode by what each sequence of a batch is doing, never by the batch's size. Pure logic.
//
// A sequence is decoding when the batch feeds back the token that was last sampled for it and asks for an output
// from each of its tokens. That holds for one token, for a server's batch of many sequences, and for a speculative
// verify pass. Token ids are compared here, and never recorded.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/base/vec.hpp"
#include "core/vocabulary.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// What the probe knows of a decode beyond its batch.
struct BatchContext {
    /// Where a batch with no positions starts.
    int32_t next_position = 0;
    /// False for a benchmark that feeds tokens without looking at the outputs.
    bool engine_samples = true;
    /// A sampler was made or reset since this context last sampled, which is how a new request starts.
    bool request_began = false;
    /// Another context has just sampled on this thread, so that this batch may check its draft.
    bool follows_other_sampler = false;
    bool is_draft = false;
};

struct BatchVerdict {
    Phase phase = Phase::prefill;
    /// Whether it carries on from the batch before, so that the time in between was not idle.
    bool continues = false;
    /// Whether some sequence has several tokens checked at once.
    bool verifies = false;
    /// The sequences that are decoding.
    uint32_t decoding = 0;
};

class Sequences {
public:
    BatchVerdict on_batch(const Batch& batch, const BatchContext& context);

    /// The engine is sampling from this output of the last batch: an index in it, or from its end if negative.
    /// Returns the output's sequence, or -1.
    int32_t on_sampled(int32_t output);
    void on_accepted(int32_t token);
    /// The token that was last accepted since the last batch, or -1.
    int32_t last_token() const { return accepted_ != 0 ? tokens_[(accepted_ - 1) % tokens_.size()] : -1; }

    /// The sequences of the last batch.
    std::span<const int32_t> in_batch() const { return in_batch_.span(); }
    /// Whether one of them went on with the generation or the prompt that it had, and so with the same request.
    bool carries_on(int32_t id) const { return sequences_[static_cast<size_t>(id)].carries_on; }

    void release();

private:
    struct Sequence {
        int32_t next_position;
        /// Where the token sampled for it will go, or 0 if none has been sampled since it was last in a batch.
        int32_t sampled_position;
        // Its run in the batch in hand.
        uint32_t size;
        uint32_t outputs;
        int32_t first_position;
        int32_t first_token;
        int32_t last_position;
        bool carries_on;
    };
    struct Output {
        int32_t index;
        int32_t sequence;
        int32_t position;
    };

    bool gather(const Batch& batch, int32_t next_position);
    bool feeds_back(const Sequence& sequence) const;

    Vec<Sequence> sequences_;
    Vec<int32_t> in_batch_;
    Vec<Output> outputs_;
    std::array<int32_t, 64> tokens_{};
    uint32_t accepted_ = 0;
};

}  // namespace ptk::ggml
