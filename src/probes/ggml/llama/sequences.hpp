// Tells prefill from decode by what each sequence of a batch is doing, never by the batch's size. Pure logic.
//
// A sequence is decoding when the batch feeds back the token that was last sampled for it and asks for an output
// from each of its tokens. That holds for one token, for a server's batch of many sequences, and for a speculative
// verify pass. A server that says when it gives a sequence to a request leaves nothing to guess: that sequence decodes
// from its first sampled token on. Token ids are compared here, and never recorded.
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
    /// The sum of the sequences' lengths, with this batch.
    uint64_t context_tokens = 0;
};

/// Whose token an output gave.
struct Sampled {
    int32_t sequence = -1;  ///< -1 if the batch has no such output
    /// The sequence that the output was computed for, if `sequence` is a copy of that one.
    int32_t copied_from = -1;
};

int32_t sequence_of(const Batch& batch, int32_t index);

class Sequences {
public:
    BatchVerdict on_batch(const Batch& batch, const BatchContext& context);
    /// The engine took none of the last batch, and may offer it again.
    void on_refused();

    /// The server has given the sequence to a request, or taken it back.
    void on_assigned(int32_t id);
    /// A copy of a prompt that is waiting to be sampled gets a token of its own from the same output.
    void on_copied(int32_t source, int32_t copy);

    /// The engine is sampling from this output of the last batch: an index in it, or from its end if negative.
    Sampled on_sampled(int32_t output);
    /// Whether that output is one of several that check a draft.
    bool checks_draft(int32_t output) const;
    void on_accepted(int32_t token);
    /// The token that was last accepted since the last batch, or -1.
    int32_t last_token() const { return accepted_ != 0 ? tokens_[(accepted_ - 1) % tokens_.size()] : -1; }

    /// The sequences of the last batch.
    std::span<const int32_t> in_batch() const { return in_batch_.span(); }
    /// Whether one of them went on with the generation or the prompt that it had, and so with the same request.
    bool carries_on(int32_t id) const { return sequences_[static_cast<size_t>(id)].carries_on; }

    int32_t first_position(int32_t id) const { return sequences_[static_cast<size_t>(id)].first_position; }

    /// Whether the engine says when it assigns its sequences.
    bool are_assigned() const { return are_assigned_; }

    void release();

private:
    struct Sequence {
        int32_t next_position;
        /// Where the token sampled for it will go, or 0 if none has been sampled since it was last in a batch.
        int32_t sampled_position;
        /// Those two before the last batch.
        std::array<int32_t, 2> positions_before;
        bool just_assigned;
        bool generates;  ///< a token has been sampled for it since its last prompt
        // Its run in the last batch.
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

    struct Copy {
        int32_t source;
        int32_t sequence;
    };

    Sequence* make(int32_t id);
    const Output* find(int32_t output) const;
    bool decodes(const Sequence& sequence, const BatchContext& context, bool all_outputs) const;
    bool gather(const Batch& batch, int32_t next_position);
    bool feeds_back(const Sequence& sequence) const;

    Vec<Sequence> sequences_;
    Vec<int32_t> in_batch_;
    Vec<Output> outputs_;
    std::array<int32_t, 64> tokens_{};
    uint32_t accepted_ = 0;
    uint32_t accepted_before_ = 0;
    /// Those that have yet to be sampled for.
    Vec<Copy> copies_;
    bool are_assigned_ = false;
};

}  // namespace ptk::ggml
