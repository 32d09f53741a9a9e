#include "ggml/llama/batches.hpp"

#include <algorithm>
#include <new>

#include "core/base/atomics.hpp"
#include "core/platform/lock.hpp"

namespace ptk::ggml {
namespace {

struct KnownBatch {
    const BatchHandle* batch;  ///< null while the entry is free
    BatchCopy copy;
    KnownBatch* next;
};

/// Entries are reused and never freed, so a thread may keep a pointer to one.
constinit KnownBatch* known_batches = nullptr;
constinit Mutex batches_mutex;
[[gnu::tls_model("initial-exec")]] constinit thread_local KnownBatch* latest_batch = nullptr;

/// Until a program has been seen to ask for an output, the call for that may be one that the probe does not know.
constinit bool outputs_are_seen = false;

KnownBatch* find_batch(const BatchHandle* batch) {
    KnownBatch* entry = load_acquire(known_batches);
    while (entry != nullptr && load_acquire(entry->batch) != batch) entry = entry->next;
    return entry;
}

}  // namespace

void BatchCopy::clear() {
    tokens_.clear();
    positions_.clear();
    sequences_.clear();
    outputs_.clear();
    has_positions_ = is_broken_ = false;
}

void BatchCopy::add(int32_t index, int32_t sequence, int32_t token) {
    if (index == 0) clear();
    if (index < 0) return;
    is_broken_ = is_broken_ || static_cast<size_t>(index) != tokens_.size() || !positions_.push(0) ||
                 !sequences_.push(sequence) || !outputs_.push(0) || !tokens_.push(token);
}

void BatchCopy::set_position(int32_t index, int32_t position) {
    if (holds(index)) positions_[index] = position;
    has_positions_ = true;
    is_broken_ |= !holds(index);
}

void BatchCopy::set_output(int32_t index, bool output) {
    if (holds(index)) outputs_[index] = output ? 1 : 0;
    if (!load_relaxed(outputs_are_seen)) store_relaxed(outputs_are_seen, true);
}

Batch BatchCopy::view() {
    if (is_broken_ || !sequence_lists_.resize(tokens_.size())) return {};
    for (size_t i = 0; i < tokens_.size(); ++i) sequence_lists_[i] = &sequences_[i];
    return {.size = static_cast<int32_t>(tokens_.size()),
            .tokens = tokens_.data(),
            .positions = has_positions_ ? positions_.data() : nullptr,
            .sequences = sequence_lists_.data(),
            .outputs = load_relaxed(outputs_are_seen) ? outputs_.data() : nullptr};
}

BatchCopy* copy_of(const BatchHandle* batch) {
    if (batch == nullptr) return nullptr;
    if (latest_batch == nullptr || load_relaxed(latest_batch->batch) != batch) latest_batch = find_batch(batch);
    if (latest_batch != nullptr) return &latest_batch->copy;
    const KeepErrno kept;
    const Locked lock{batches_mutex};
    latest_batch = find_batch(nullptr);
    if (latest_batch == nullptr) {
        void* memory = std::malloc(sizeof(KnownBatch));
        if (memory == nullptr) return nullptr;
        latest_batch = new (memory) KnownBatch{.next = known_batches};
        store_release(known_batches, latest_batch);
    }
    store_release(latest_batch->batch, batch);
    return &latest_batch->copy;
}

void forget_batch(const BatchHandle* batch) {
    KnownBatch* entry = batch != nullptr ? find_batch(batch) : nullptr;
    if (entry == nullptr) return;
    // Some programs make a batch for each token, so the next one takes over this one's memory.
    entry->copy.clear();
    store_release(entry->batch, nullptr);
}

void unlock_batches_in_child() { batches_mutex.reset_in_child(); }

}  // namespace ptk::ggml
