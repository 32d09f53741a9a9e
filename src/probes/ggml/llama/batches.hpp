// A copy of each llama_batch_ext. That type is opaque, has no getters and changes from build to build, so the copy is
// kept from the public calls that fill it.
#pragma once

#include <cstdint>

#include "core/base/vec.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

class BatchCopy {
public:
    void clear();
    /// `index` is what the engine gave the entry. `token` is -1 for an embedding.
    void add(int32_t index, int32_t sequence, int32_t token);
    void set_position(int32_t index, int32_t position);
    void set_output(int32_t index, bool output);

    /// Its size is 0 if entries were added by a call that the probe does not know. It lasts until the next change.
    Batch view();

private:
    bool holds(int32_t index) const { return index >= 0 && static_cast<size_t>(index) < tokens_.size(); }

    Vec<int32_t> tokens_;
    Vec<int32_t> positions_;
    Vec<int32_t> sequences_;
    Vec<const int32_t*> sequence_lists_;
    Vec<int8_t> outputs_;
    bool has_positions_ = false;
    bool is_broken_ = false;
};

/// Made on first use. Null if memory ran out. One thread at a time uses a batch, and so its copy.
BatchCopy* copy_of(const BatchHandle* batch);
void forget_batch(const BatchHandle* batch);
void unlock_batches_in_child();

}  // namespace ptk::ggml
