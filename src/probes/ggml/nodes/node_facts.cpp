#include "ggml/nodes/node_facts.hpp"

#include <algorithm>
#include <array>

#include "ggml/engine.hpp"

namespace ptk::ggml {
namespace {

enum class OpKind : uint8_t {
    unknown,
    plain,
    view,
    product,
    expert_product,
    attention,
    get_rows,
    set_rows,
    copy,
    rotation,
    norm,
    scale
};

OpKind kind_named(std::string_view name) {
    if (name == "NONE" || name == "RESHAPE" || name == "VIEW" || name == "PERMUTE" || name == "TRANSPOSE") {
        return OpKind::view;
    }
    if (name == "MUL_MAT") return OpKind::product;
    if (name == "MUL_MAT_ID") return OpKind::expert_product;
    if (name == "FLASH_ATTN_EXT") return OpKind::attention;
    if (name == "GET_ROWS") return OpKind::get_rows;
    if (name == "SET_ROWS") return OpKind::set_rows;
    if (name == "ROPE") return OpKind::rotation;
    if (name == "RMS_NORM") return OpKind::norm;
    if (name == "MUL") return OpKind::scale;
    return name == "CPY" ? OpKind::copy : OpKind::plain;
}

OpKind kind_of(const Tensor& node) {
    static constinit std::array<uint8_t, 512> kinds{};
    if (static_cast<size_t>(node.op) >= kinds.size()) return OpKind::plain;
    uint8_t& known = kinds[static_cast<size_t>(node.op)];
    if (load_relaxed(known) == 0)
        store_relaxed(known, static_cast<uint8_t>(kind_named(engine::text(engine::op_name(node.op)))));
    return static_cast<OpKind>(load_relaxed(known));
}

uint64_t bytes_of(const Tensor* tensor) {
    if (tensor == nullptr || tensor->elements() == 0) return 0;
    // ggml_nbytes measures to the last byte, so for a strided view it includes what lies between the rows.
    const uint64_t rows = tensor->elements() / static_cast<uint64_t>(tensor->extent[0]);
    if (tensor->stride[0] > tensor->stride[1]) return engine::tensor_bytes(tensor);
    return std::min<uint64_t>(engine::tensor_bytes(tensor), rows * engine::row_bytes(tensor->type, tensor->extent[0]));
}

uint64_t rows_of(const Tensor& tensor) {
    return static_cast<uint64_t>(tensor.extent[1] * tensor.extent[2] * tensor.extent[3]);
}

/// The number at the start of `text`, if one of `endings` or the end follows it; or -1.
int32_t leading_number(std::string_view text, std::string_view endings) {
    constexpr size_t most_digits = 5;
    int32_t number = 0;
    size_t digits = 0;
    for (; digits < std::min(text.size(), most_digits) && text[digits] >= '0' && text[digits] <= '9'; ++digits) {
        number = number * 10 + (text[digits] - '0');
    }
    return digits != 0 && (digits == text.size() || endings.find(text[digits]) != std::string_view::npos) ? number : -1;
}

int32_t number_after(std::string_view name, std::string_view marker, std::string_view endings) {
    const size_t at = name.find(marker);
    if (at == std::string_view::npos) return -1;
    name.remove_prefix(at + marker.size());
    return leading_number(name, endings);
}

}  // namespace

bool does_nothing(const Tensor& node) { return kind_of(node) == OpKind::view || node.elements() == 0; }

bool is_view(const Tensor& node) { return kind_of(node) == OpKind::view; }
bool is_product(const Tensor& node) { return kind_of(node) == OpKind::product; }
bool is_flash_attention(const Tensor& node) { return kind_of(node) == OpKind::attention; }
bool is_row_lookup(const Tensor& node) { return kind_of(node) == OpKind::get_rows; }
bool is_rotation(const Tensor& node) { return kind_of(node) == OpKind::rotation; }

bool is_scaled_norm(const Tensor& node, const Tensor& next) {
    if (kind_of(node) != OpKind::norm || kind_of(next) != OpKind::scale || node.extent != next.extent) return false;
    const Tensor* factor = next.sources[next.sources[0] == &node ? 1 : 0];
    return (next.sources[0] == &node || next.sources[1] == &node) && factor != nullptr && factor->type == node.type &&
           factor->extent[0] == node.extent[0];
}

const Tensor* cache_written_by(const Tensor& node) {
    const Tensor* target = node.view_source;
    const bool stores = kind_of(node) == OpKind::set_rows || kind_of(node) == OpKind::copy;
    if (!stores || target == nullptr || target->op != 0) return nullptr;
    // Ollama's own runner does not name its caches.
    const std::string_view name = target->name();
    const bool unnamed = name.empty() || name.starts_with("leaf_");
    return unnamed || name.starts_with("cache_k") || name.starts_with("cache_v") ? target : nullptr;
}

bool picks_experts(const Tensor& node) { return kind_of(node) == OpKind::expert_product; }

const Tensor* weight_of(const Tensor& node) {
    for (const Tensor* source : node.sources) {
        if (source == nullptr) break;
        if (source->view_source != nullptr) source = source->view_source;
        if (source->op != 0) continue;
        const bool in_weights =
            source->buffer != nullptr && engine::buffer_usage(source->buffer) == buffer_usage_weights;
        if (in_weights || source->name().ends_with(".weight")) return source;
    }
    return nullptr;
}

int32_t layer_in_name(std::string_view name) {
    int32_t layer = number_after(name, "-", " ");
    if (layer < 0) layer = number_after(name, "blk.", ".");
    if (layer < 0) layer = number_after(name, "blocks.", ".");
    if (layer < 0 && name.starts_with("cache_")) layer = number_after(name, "_l", " ");
    return layer;
}

int32_t layer_of(const Tensor& node, const Tensor* weight) {
    const int32_t layer = weight != nullptr ? layer_in_name(weight->name()) : -1;
    if (layer >= 0) return layer;
    if (const int32_t own = layer_in_name(node.name()); own >= 0 || weight != nullptr) return own;
    // Many nodes are only numbered, and lie in the layer of what they read.
    if (!node.name().starts_with("node_")) return -1;
    int32_t latest = -1;
    for (const Tensor* source : node.sources) {
        if (source != nullptr) latest = std::max(latest, layer_in_name(source->name()));
    }
    return latest;
}

Shape shape_of(const Tensor& node) {
    Shape shape;
    for (size_t i = 0; i < shape.extent.size(); ++i) {
        shape.extent[i] = static_cast<uint32_t>(std::min<int64_t>(node.extent[i], UINT32_MAX));
    }
    if (does_nothing(node)) return shape;
    const Tensor* first = node.sources[0];
    const Tensor* second = node.sources[1];
    const OpKind kind = first != nullptr && second != nullptr ? kind_of(node) : OpKind::plain;
    if (kind == OpKind::get_rows) {
        shape.bytes =
            rows_of(node) * engine::row_bytes(first->type, first->extent[0]) + bytes_of(second) + bytes_of(&node);
    } else if (kind == OpKind::set_rows) {
        shape.bytes =
            bytes_of(first) + bytes_of(second) + rows_of(*first) * engine::row_bytes(node.type, node.extent[0]);
    } else if (kind == OpKind::copy) {
        shape.bytes = bytes_of(first) + bytes_of(&node);
    } else {
        shape.bytes = bytes_of(&node);
        for (const Tensor* source : node.sources) shape.bytes += bytes_of(source);
    }

    if (kind == OpKind::product || kind == OpKind::expert_product) {
        shape.flops = 2 * node.elements() * static_cast<uint64_t>(first->extent[0]);
    }
    if (kind == OpKind::expert_product && first->extent[2] > 0) {
        // For one token this is exact. For more, some picks coincide, and it is the most that they could read.
        const auto experts = static_cast<uint64_t>(first->extent[2]);
        shape.bytes -= bytes_of(first) / experts * (experts - std::min(experts, rows_of(node)));
    }
    if (kind == OpKind::attention) {
        // Over the padded cache, so it is the most that the kernel could do: it may skip what is masked.
        shape.flops =
            2 * rows_of(*first) * static_cast<uint64_t>(second->extent[1] * (first->extent[0] + node.extent[0]));
    }
    return shape;
}

}  // namespace ptk::ggml
