#include "ggml/llama/sequences.hpp"

#include <algorithm>

namespace ptk::ggml {
namespace {

/// Far above llama.cpp's own limit.
constexpr int32_t max_sequences = 1 << 16;

}  // namespace

int32_t sequence_of(const Batch& batch, int32_t index) {
    const bool named = batch.sequences != nullptr && batch.sequences[index] != nullptr &&
                       (batch.sequence_counts == nullptr || batch.sequence_counts[index] > 0);
    return named ? batch.sequences[index][0] : 0;
}

/// Null for an id that the engine will refuse, or if memory ran out.
Sequences::Sequence* Sequences::make(int32_t id) {
    if (id < 0 || id >= max_sequences) return nullptr;
    const auto index = static_cast<size_t>(id);
    return index < sequences_.size() || sequences_.resize(index + 1) ? &sequences_[index] : nullptr;
}

/// Sorts the batch into runs by sequence. False for a batch that the engine will refuse, or if memory ran out.
bool Sequences::gather(const Batch& batch, int32_t next_position) {
    for (const int32_t id : in_batch_) sequences_[id].size = 0;
    in_batch_.clear();
    outputs_.clear();
    copies_.clear();
    for (int32_t i = 0; i < batch.size; ++i) {
        const int32_t id = sequence_of(batch, i);
        if (make(id) == nullptr) return false;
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

bool Sequences::decodes(const Sequence& sequence, const BatchContext& context, bool all_outputs) const {
    if (!context.engine_samples) return sequence.size == 1;
    // After a draft is accepted whole, the drafter takes its last token along with the new one.
    if (context.is_draft)
        return sequence.first_position > 0 && (sequence.size <= 2 || sequence.outputs == sequence.size);
    if (sequence.outputs != sequence.size) return false;
    if (are_assigned_) return sequence.generates;
    if (context.follows_other_sampler && outputs_.size() > 1 && all_outputs && sequence.first_position > 0) return true;
    // A request that begins with one cached token looks like a decode, so one that is alone in its batch is not.
    return feeds_back(sequence) && !(context.request_began && in_batch_.size() == 1);
}

BatchVerdict Sequences::on_batch(const Batch& batch, const BatchContext& context) {
    BatchVerdict verdict;
    if (!gather(batch, context.next_position)) {
        for (const int32_t id : in_batch_) sequences_[id].size = 0;
        in_batch_.clear();
        outputs_.clear();
        return verdict;
    }
    for (const int32_t id : in_batch_) {
        Sequence& sequence = sequences_[id];
        const bool decoding = decodes(sequence, context, outputs_.size() == static_cast<size_t>(batch.size));
        const bool follows_on = sequence.first_position > 0 && sequence.first_position == sequence.next_position;
        // A long prompt comes in parts, with nothing sampled in between.
        const bool more_prompt = are_assigned_ ? !sequence.just_assigned && !sequence.generates
                                               : follows_on && sequence.sampled_position == 0;
        verdict.continues |= context.engine_samples
                                 ? decoding || (more_prompt && (are_assigned_ || !context.request_began))
                                 : follows_on;
        verdict.verifies |= decoding && sequence.size > 1 && !context.is_draft;
        verdict.decoding += decoding;
        verdict.context_tokens += static_cast<uint64_t>(std::max(sequence.last_position, -1)) + 1;
        sequence.carries_on = decoding || more_prompt;
        sequence.generates = decoding;
        sequence.just_assigned = false;
        sequence.positions_before = {sequence.next_position, sequence.sampled_position};
        sequence.next_position = sequence.last_position + 1;
        sequence.sampled_position = 0;
    }
    accepted_before_ = accepted_;
    accepted_ = 0;
    verdict.phase = verdict.decoding == in_batch_.size() ? Phase::decode
                    : verdict.decoding == 0              ? Phase::prefill
                                                         : Phase::mixed;
    return verdict;
}

void Sequences::on_refused() {
    for (const int32_t id : in_batch_) {
        sequences_[id].next_position = sequences_[id].positions_before[0];
        sequences_[id].sampled_position = sequences_[id].positions_before[1];
    }
    outputs_.clear();
    accepted_ = accepted_before_;
}

void Sequences::on_assigned(int32_t id) {
    Sequence* sequence = make(id);
    if (sequence == nullptr) return;
    are_assigned_ = true;
    sequence->just_assigned = true;
    sequence->generates = false;
}

void Sequences::on_copied(int32_t source, int32_t copy) {
    if (source == copy || make(source) == nullptr || make(copy) == nullptr) return;
    const Sequence& prompt = sequences_[source];
    if (prompt.size == 0 || prompt.outputs == 0 || prompt.generates || !copies_.push({source, copy})) return;
    sequences_[copy].next_position = prompt.next_position;
}

const Sequences::Output* Sequences::find(int32_t output) const {
    const Output* found = outputs_.end();
    if (output >= 0) {
        found = std::lower_bound(outputs_.begin(), outputs_.end(), output,
                                 [](const Output& each, int32_t index) { return each.index < index; });
    } else if (static_cast<size_t>(-int64_t{output}) <= outputs_.size()) {
        found += output;
    }
    return found != outputs_.end() ? found : nullptr;
}

bool Sequences::checks_draft(int32_t output) const {
    const Output* found = find(output);
    return found != nullptr && sequences_[found->sequence].generates && sequences_[found->sequence].outputs > 1;
}

Sampled Sequences::on_sampled(int32_t output) {
    const Output* found = find(output);
    if (found == nullptr) return {};
    // A prompt and its copies are sampled for in the order of their ids.
    Sampled sampled{found->sequence};
    const bool source_is_done = sequences_[found->sequence].sampled_position != 0;
    Copy* next = nullptr;
    for (Copy& copy : copies_) {
        if (copy.source == found->sequence && (next == nullptr || copy.sequence < next->sequence)) next = &copy;
    }
    if (next != nullptr && (source_is_done || next->sequence < next->source)) {
        sampled = {next->sequence, next->source};
        next->source = -1;
    }
    Sequence& sequence = sequences_[sampled.sequence];
    sequence.sampled_position = found->position + 1;
    sequence.generates = true;
    sequence.just_assigned = false;
    return sampled;
}

void Sequences::on_accepted(int32_t token) { tokens_[accepted_++ % tokens_.size()] = token; }

void Sequences::release() {
    sequences_.release();
    in_batch_.release();
    outputs_.release();
    copies_.release();
    *this = {};
}

}  // namespace ptk::ggml
