#include "ggml/graph/followed_sequences.hpp"

#include <algorithm>

namespace ptk::ggml {
namespace {

bool is_output(const GraphBatch& batch, uint32_t row) {
    const uint32_t outputs = batch.outputs.value_or(0);
    if (batch.output_rows == nullptr) return row + outputs >= batch.tokens;
    return std::binary_search(batch.output_rows, batch.output_rows + outputs, static_cast<int32_t>(row));
}

}  // namespace

/// Of the sequences that are not yet in the current batch and pass `test`, the one that ran last.
template <class Test>
FollowedSequences::Sequence* FollowedSequences::latest(Test test) {
    Sequence* found = nullptr;
    for (Sequence& each : std::span{sequences_}.first(used_)) {
        if (each.last_batch == 0 || each.last_batch == batch_count_ || !test(each)) continue;
        if (found == nullptr || each.last_batch > found->last_batch) found = &each;
    }
    return found;
}

bool FollowedSequences::cut_by_positions(const GraphBatch& batch) {
    for (uint32_t row = 0; row < batch.tokens; ++row) {
        const int32_t position = std::max(batch.positions[row], 0);
        bool joins = row != 0 && int64_t{position} == int64_t{batch.positions[row - 1]} + 1;
        // An output ends a run, unless this checks a draft. Two sequences may be at neighbouring positions by chance.
        const bool after_output = joins && is_output(batch, row - 1);
        const auto waits_here = [&](const Sequence& each) {
            return each.next_position == position && each.emitted == after_output && !each.checked_draft;
        };
        joins = joins && (!after_output || is_output(batch, row)) && latest(waits_here) == nullptr;
        if (!joins && !runs_.push({.first_position = position})) return false;
        ++runs_.back().size;
        runs_.back().outputs += is_output(batch, row);
    }
    return true;
}

/// Each output but one is taken for a sequence that decodes, and the other tokens for one prompt.
bool FollowedSequences::cut_by_shape(const GraphBatch& batch) {
    const uint32_t outputs = batch.outputs.value_or(0);
    const uint32_t singles = outputs > 1 ? outputs - 1 : 0;
    for (uint32_t i = 0; i < singles; ++i) {
        if (!runs_.push({.first_position = -1, .size = 1, .outputs = 1})) return false;
    }
    return runs_.push({.first_position = -1, .size = batch.tokens - singles, .outputs = outputs - singles});
}

FollowedSequences::Sequence* FollowedSequences::continued_by(const Run& run, bool feeds_back) {
    if (run.first_position < 0) {
        return latest([&](const Sequence& each) { return feeds_back || !each.emitted; });
    }
    const auto is_here = [&](const Sequence& each) { return each.next_position == run.first_position; };
    Sequence* exact = latest([&](const Sequence& each) { return is_here(each) && each.emitted == feeds_back; });
    if (exact == nullptr) exact = latest(is_here);
    if (exact != nullptr || !feeds_back) return exact;
    return latest([&](const Sequence& each) {
        const bool rolled_back = each.checked_draft && run.first_position > each.first_position;
        return each.emitted && run.first_position < each.next_position && (rolled_back || shifted_);
    });
}

FollowedSequences::Sequence& FollowedSequences::make_room() {
    const std::span known = std::span{sequences_}.first(used_);
    const auto oldest = std::ranges::min_element(known, {}, &Sequence::last_batch);
    return used_ == most || (oldest != known.end() && oldest->last_batch == 0) ? *oldest : sequences_[used_++];
}

void FollowedSequences::follow(Run& run, bool outputs_known, bool warms_up) {
    const bool feeds_back = outputs_known ? run.outputs == run.size : run.size == 1;
    Sequence* earlier = continued_by(run, feeds_back);
    run.decodes = earlier != nullptr && feeds_back && (earlier->emitted || earlier->may_have_emitted);
    run.begins_request = earlier == nullptr || (earlier->emitted && !run.decodes);
    run.tokens = !warms_up && (run.decodes || run.outputs != 0) ? 1 : 0;
    if (run.decodes && !earlier->emitted) run.late_tokens = 1;
    if (run.decodes && earlier->checked_draft && run.first_position > earlier->first_position) {
        run.late_tokens = static_cast<uint32_t>(run.first_position - earlier->first_position - 1);
    }
    Sequence& sequence = earlier != nullptr ? *earlier : make_room();
    run.sequence = static_cast<int32_t>(&sequence - sequences_.data());
    sequence = {.last_batch = batch_count_,
                .first_position = run.first_position,
                .next_position = static_cast<int32_t>(static_cast<uint32_t>(run.first_position) + run.size),
                .emitted = run.tokens != 0,
                .checked_draft = run.decodes && run.size > 1,
                .may_have_emitted = !outputs_known || warms_up};
}

FollowedBatch FollowedSequences::on_batch(const GraphBatch& batch) {
    ++batch_count_;
    runs_.clear();
    // A prompt that starts afresh shows that the warm-up was one.
    const bool starts_afresh = batch.positions != nullptr ? batch.positions[0] == 0 : batch.tokens > 1;
    if (!has_worked_ && starts_afresh) drop_absent(0, [](int32_t) {});
    if (!(batch.positions != nullptr ? cut_by_positions(batch) : cut_by_shape(batch))) runs_.clear();
    // llama.cpp's programs warm up, and try their cache out, with two tokens.
    const bool warms_up = !has_worked_ && batch.tokens == 2 && runs_.size() == 1 && runs_[0].first_position <= 0;
    has_worked_ |= !warms_up;
    FollowedBatch followed;
    size_t decoding = 0;
    for (Run& run : runs_) {
        follow(run, batch.outputs.has_value(), warms_up);
        decoding += run.decodes;
        followed.continues |= !run.begins_request;
        followed.tokens += run.tokens;
        followed.late_tokens += run.late_tokens;
        if (run.first_position >= 0) followed.context_tokens += static_cast<uint64_t>(run.first_position) + run.size;
    }
    shifted_ = false;
    if (!warms_up && !runs_.empty()) {
        followed.phase = decoding == runs_.size() ? Phase::decode : decoding == 0 ? Phase::prefill : Phase::mixed;
    }
    return followed;
}

void FollowedSequences::release() {
    runs_.release();
    *this = {};
}

}  // namespace ptk::ggml
