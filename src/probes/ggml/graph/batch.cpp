#include "ggml/graph/batch.hpp"

#include <algorithm>

#include "ggml/engine.hpp"
#include "ggml/nodes/node_facts.hpp"

namespace ptk::ggml {
namespace {

using Nodes = std::span<const Tensor* const>;

// This runs for every token, so each search is kept to the part of the graph where its node can be.
constexpr size_t embedding_within = 64;
constexpr size_t first_attention_within = 512;
constexpr size_t last_layer_within = 256;

/// A scheduler's copy of a weight is named "BACK END#weight#0".
bool is_named(const Tensor* weight, std::string_view wanted) {
    std::string_view name = weight != nullptr ? weight->name() : "";
    name.remove_prefix(name.find('#') + 1);
    return name.starts_with(wanted);
}

/// The values of a list of at least `count` 32-bit integers that the host has filled in, or null. A scheduler's copy
/// is filled only later.
const int32_t* integers_in(const Tensor* list, uint32_t count) {
    const bool readable = list != nullptr && list->op == 0 && list->data != nullptr && list->buffer != nullptr &&
                          list->extent[0] >= count && list->name().find('#') == std::string_view::npos &&
                          engine::text(engine::type_name(list->type)) == "i32" && engine::buffer_is_host(list->buffer);
    return readable ? static_cast<const int32_t*>(list->data) : nullptr;
}

/// The index of the product that makes the logits. Some models use their embeddings for it.
std::optional<size_t> find_logits(Nodes nodes) {
    for (size_t i = nodes.size(); i-- > nodes.size() - std::min(nodes.size(), last_layer_within);) {
        const Tensor* weight = is_product(*nodes[i]) ? nodes[i]->sources[0] : nullptr;
        if (is_named(weight, "output.weight") || is_named(weight, "token_embd.weight")) return i;
    }
    return std::nullopt;
}

/// The last layer keeps only the rows that are wanted, by looking them up.
const int32_t* find_output_rows(Nodes before_logits, const GraphBatch& batch, uint32_t outputs) {
    for (size_t i = before_logits.size();
         i-- > before_logits.size() - std::min(before_logits.size(), last_layer_within);) {
        const Tensor& node = *before_logits[i];
        if (is_row_lookup(node) && node.extent[1] == outputs && node.sources[0]->extent[1] == batch.tokens) {
            return integers_in(node.sources[1], outputs);
        }
    }
    return nullptr;
}

void find_positions_and_cache(Nodes nodes, GraphBatch& batch) {
    bool has_positions = false;
    for (const Tensor* node : nodes.first(std::min(nodes.size(), first_attention_within))) {
        const bool learned = is_row_lookup(*node) && is_named(node->sources[0], "position_embd.weight");
        if (!has_positions && (learned || is_rotation(*node))) {
            has_positions = true;
            batch.positions = integers_in(node->sources[1], batch.tokens);
        }
        const Tensor* cache = batch.cache == nullptr ? cache_written_by(*node) : nullptr;
        if (cache != nullptr) batch.cache = cache->data;
        if (has_positions && batch.cache != nullptr) return;
    }
}

}  // namespace

GraphBatch batch_of(Nodes nodes) {
    const Nodes start = nodes.first(std::min(nodes.size(), embedding_within));
    const auto lookup = std::ranges::find_if(start, [](const Tensor* node) {
        return is_row_lookup(*node) && is_named(node->sources[0], "token_embd.weight") && node->extent[1] > 0;
    });
    if (lookup == start.end()) return {};
    GraphBatch batch{.embeddings = (*lookup)->sources[0], .tokens = static_cast<uint32_t>((*lookup)->extent[1])};
    batch.ids = integers_in((*lookup)->sources[1], batch.tokens);
    find_positions_and_cache(nodes, batch);
    if (const std::optional<size_t> logits = find_logits(nodes)) {
        const Tensor& node = *nodes[*logits];
        const auto rows = static_cast<uint64_t>(node.extent[1] * node.extent[2] * node.extent[3]);
        const auto outputs = static_cast<uint32_t>(std::min<uint64_t>(rows, batch.tokens));
        batch.outputs = outputs;
        if (outputs != 0 && outputs != batch.tokens) {
            batch.output_rows = find_output_rows(nodes.first(*logits), batch, outputs);
        }
    }
    return batch;
}

bool has_logits(Nodes nodes) { return find_logits(nodes).has_value(); }

}  // namespace ptk::ggml
