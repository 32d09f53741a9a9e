// What a ggml node is: its op, weight, layer, size and work.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/vocabulary.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Whether the node only looks at other memory, or has no elements, and so runs no code.
bool does_nothing(const Tensor& node);

/// Whether the node only looks at other memory.
bool is_view(const Tensor& node);
bool is_product(const Tensor& node);
bool is_flash_attention(const Tensor& node);
bool is_row_lookup(const Tensor& node);
bool is_rotation(const Tensor& node);
/// Whether `node` is an RMS_NORM and `next` scales it, which the CPU back end runs as one op.
bool is_scaled_norm(const Tensor& node, const Tensor& next);

/// The layer's cache of keys or values that the node stores into, or null.
const Tensor* cache_written_by(const Tensor& node);

/// Whether the node multiplies by the experts that its third source lists.
bool picks_experts(const Tensor& node);

/// The model's tensor that the node reads, or null.
const Tensor* weight_of(const Tensor& node);

/// The layer that a name gives ("blk.7.attn_q.weight", "Qcur-7", "cache_k_l7 (view)"), or -1.
int32_t layer_in_name(std::string_view name);

/// The layer that the names of the node or its weight give, or -1.
int32_t layer_of(const Tensor& node, const Tensor* weight);

/// The bytes that the node must read and write, and the arithmetic of a product or attention. Of a table that it
/// picks rows or experts from, only the picked part counts.
Shape shape_of(const Tensor& node);

}  // namespace ptk::ggml
