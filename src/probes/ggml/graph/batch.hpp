// What a language model's graph says of its batch. It is read from the graph's own tensors, by their ops and by the
// weights' names in GGUF, so it needs no engine's API.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

struct GraphBatch {
    /// The table of token embeddings. Null if the graph looks no token up, and then nothing below is set.
    const Tensor* embeddings = nullptr;
    /// The memory of the first layer's cache, which tells two contexts of one model apart. May be null.
    const void* cache = nullptr;
    uint32_t tokens = 0;
    /// One for each token. Each is null where they are on a device. The ids are only compared, and never recorded.
    const int32_t* positions = nullptr;
    const int32_t* ids = nullptr;
    /// How many tokens get logits. Nothing if that part of the model is not in this graph.
    std::optional<uint32_t> outputs;
    /// Which those are, in rising order. Null where all are, or where the list is on a device.
    const int32_t* output_rows = nullptr;
};

GraphBatch batch_of(std::span<const Tensor* const> nodes);

/// Whether the graph ends in the model's logits.
bool has_logits(std::span<const Tensor* const> nodes);

}  // namespace ptk::ggml
