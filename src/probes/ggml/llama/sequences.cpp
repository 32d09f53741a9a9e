#include "ggml/llama/sequences.hpp"

#include <algorithm>

namespace ptk::ggml {
namespace {

/// Far above llama.cpp's own limit.
constexpr int32_t max_sequences = 1 << 16;

int32_t sequence_of(const Batch& batch, int32_t index) {
    const bool named = batch.sequences != nullptr && batch.sequences[index] != nullptr &&
                       (batch.sequence_counts == nullptr || batch.sequence_counts[index] > 0);
    return named ? batch.sequences[index][0] : 0;
}

}  // namespace

/// Sorts the batch into runs by sequence. False for a batch that the engine will refuse, or if memory ran out.
bool Sequences::gather(const Batch& batch, int32_t next_position) {
    for (const int32_t id : in_batch_) sequences_[id].size = 0;
    in_batch_.clear();
    outputs_.clear();
    for (int32_t i = 0; i < batch.size; ++i) {
        const int32_t id = sequence_of(batch, i);
        if (id < 0 || id >= max_sequences) return false;
        if (static_cast<size_t>(id) >= sequences_.size() && !sequences_.resize(static_cast<size_t>(id) + 1))
            return false;
        Sequence& sequence = sequences_[id];
        const int32_t position = batch.positions != nullptr ? batch.positions[i] : next_position + i;
        if (sequence.size == 0) {
            if (!in_batch_.push(id)) return false;
            sequence.outputs = 0;
            sequence.first_position = position;
            sequence.first_token = batch.tokens != nullptr ? batch.tokens[i] : -1;
        }
        ++sequence.size;
        sequence.last_position = position;
        if (batch.outputs != nullptr ? batch.outputs[i] == 0 : i + 1 != batch.size) continue;
        ++sequence.outputs;
        if (!outputs_.push({i, id, position})) return false;
    }
    return true;
}

/// By its position, or by its token where the context has been shifted or the sequence copied from another.
bool Sequences::feeds_back(const Sequence& sequence) const {
    if (sequence.first_position <= 0) return false;
    const auto* end = tokens_.begin() + std::min<size_t>(accepted_, tokens_.size());
    return sequence.first_position == sequence.sampled_position ||
           std::find(tokens_.begin(), end, sequence.first_token) != end;
}

BatchVerdict Sequences::on_batch(const Batch& batch, const BatchContext& context) {
    BatchVerdict verdict;
    if (!gather(batch, context.next_position)) {
        for (const int32_t id : in_batch_) sequences_[id].size = 0;
        in_batch_.clear();
        return verdict;
    }
    const bool all_outputs = outputs_.size() == static_cast<size_t>(batch.size);
    // A request that begins with one cached token looks like a decode, so one that is alone in its batch is not.
    const bool only_a_new_request = context.request_began && in_batch_.size() == 1 && !context.is_draft;
    for (const int32_t id : in_batch_) {
        Sequence& sequence = sequences_[id];
        const bool follows_on = sequence.first_position > 0 && sequence.first_position == sequence.next_position;
        bool decoding = false;
        if (!context.engine_samples) {
            decoding = sequence.size == 1;
            verdict.continues |= follows_on;
        } else if (context.is_draft) {
            // After a draft is accepted whole, the drafter takes its last token along with the new one.
            decoding = sequence.first_position > 0 && (sequence.size <= 2 || sequence.outputs == sequence.size);
        } else if (sequence.outputs == sequence.size) {
            const bool checks_draft =
                context.follows_other_sampler && batch.size > 1 && all_outputs && sequence.first_position > 0;
            decoding = checks_draft || (feeds_back(sequence) && !only_a_new_request);
            verdict.verifies |= decoding && sequence.size > 1;
        }
        // A long prompt comes in parts, with nothing sampled in between.
        const bool more_prompt = follows_on && sequence.sampled_position == 0 && !context.request_began;
        verdict.continues |= context.engine_samples && (decoding || more_prompt);
        verdict.decoding += decoding;
        sequence.carries_on = decoding || (follows_on && sequence.sampled_position == 0);
        sequence.next_position = sequence.last_position + 1;
        sequence.sampled_position = 0;
    }
    accepted_ = 0;
    verdict.phase = verdict.decoding == in_batch_.size() ? Phase::decode
                    : verdict.decoding == 0              ? Phase::prefill
                                                         : Phase::mixed;
    return verdict;
}

int32_t Sequences::on_sampled(int32_t output) {
    const Output* found = outputs_.end();
    if (output >= 0) {
        found = std::lower_bound(outputs_.begin(), outputs_.end(), output,
                                 [](const Output& each, int32_t index) { return each.index < index; });
    } else if (static_cast<size_t>(-int64_t{output}) <= outputs_.size()) {
        found += output;
    }
    if (found == outputs_.end()) return -1;
    sequences_[found->sequence].sampled_position = found->position + 1;
    return found->sequence;
}

void Sequences::on_accepted(int32_t token) { tokens_[accepted_++ % tokens_.size()] = token; }

void Sequences::release() {
    sequences_.release();
    in_batch_.release();
    outputs_.release();
    accepted_ = 0;
}

}  // namespace ptk::ggml
