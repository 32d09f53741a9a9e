#include "ggml/nodes/graph_plan.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "core/base/hash.hpp"
#include "core/segment/records.hpp"
#include "ggml/engine.hpp"
#include "ggml/nodes/node_facts.hpp"

namespace ptk::ggml {
namespace {

constexpr size_t site_cache_size = 1 << 14;

/// Names joined by '+'. What does not fit is left off.
class Joined {
public:
    void add(std::string_view name) {
        if (size_ + 1 + name.size() > bytes_.size()) return;
        if (size_ != 0) bytes_[size_++] = '+';
        size_ = static_cast<size_t>(std::copy(name.begin(), name.end(), bytes_.begin() + size_) - bytes_.begin());
    }
    std::string_view view() const { return {bytes_.data(), size_}; }

private:
    std::array<char, 192> bytes_;
    size_t size_ = 0;
};

using engine::text;

/// ggml numbers unnamed nodes by their place, which shifts from graph to graph and says nothing.
std::string_view tensor_name(const Tensor& node) { return node.name().starts_with("node_") ? "" : node.name(); }

}  // namespace

void GraphPlan::clear() {
    sites_.clear();
    shapes_.clear();
    missed_ = 0;
    key_ = {};
}

pertoken_site GraphPlan::site_for(const SiteFields& site) {
    uint64_t hash = static_cast<uint32_t>(site.layer);
    for (const std::string_view field : {site.name, site.tensor, site.weight, site.type}) hash = hash_text(hash, field);
    if (site_cache_.empty() || cached_sites_ > site_cache_size / 2) {
        site_cache_.clear();
        cached_sites_ = 0;
        if (!site_cache_.resize(site_cache_size)) return pertoken_private_site_register(&site);
    }
    size_t at = hash % site_cache_size;
    while (site_cache_[at].site.id != 0 && site_cache_[at].hash != hash) at = (at + 1) % site_cache_size;
    if (site_cache_[at].site.id == 0) {
        site_cache_[at] = {hash, pertoken_private_site_register(&site)};
        ++cached_sites_;
    }
    return site_cache_[at].site;
}

/// Layers repeat a few shapes, so the one sought is nearly always among the last few.
uint32_t GraphPlan::slot_for(const Shape& shape) {
    constexpr size_t most_compared = 64;
    for (size_t slot = shapes_.size(); slot != 0 && shapes_.size() - slot < most_compared; --slot) {
        if (shapes_[slot - 1].bytes == shape.bytes && shapes_[slot - 1] == shape) return static_cast<uint32_t>(slot);
    }
    if (shapes_.size() + 1 < max_shape_slots && shapes_.push(shape)) return static_cast<uint32_t>(shapes_.size());
    pertoken_private_lose(Loss::table_full, 1);
    return 0;
}

bool GraphPlan::add(const SiteFields& site, const Shape& shape) {
    return sites_.push({site_for(site), slot_for(shape)});
}

pertoken_site GraphPlan::site_of(std::span<const Tensor* const> group, bool followed_by_unseen, int32_t& layer) {
    const Tensor& result = *group.back();
    Joined name;
    const Tensor* weight = nullptr;
    for (const Tensor* node : group) {
        name.add(text(engine::op_description(node)));
        if (weight == nullptr) weight = weight_of(*node);
    }
    if (followed_by_unseen) name.add("(unseen)");
    const int32_t named_layer = layer_of(result, weight);
    // A numbered node is in the layer that the graph has reached, even if it reads the output of the one before.
    layer = weight == nullptr && tensor_name(result).empty() ? std::max(layer, named_layer) : named_layer;
    return site_for({.name = name.view(),
                     .tensor = tensor_name(result),
                     .weight = weight != nullptr ? weight->name() : "",
                     .type = text(engine::type_name(weight != nullptr ? weight->type : result.type)),
                     .layer = layer});
}

bool GraphPlan::add(const SeenNode& op, bool followed_by_unseen, int32_t& layer) {
    const std::array pair{op.node, op.fused};
    const std::span group{pair.data(), op.fused != nullptr ? size_t{2} : 1};
    // Fused, the first node's result is never stored, so the second's traffic is the pair's.
    return sites_.push({site_of(group, followed_by_unseen, layer), slot_for(shape_of(*group.back()))});
}

bool GraphPlan::describe(std::span<const Tensor* const> nodes, std::span<const SeenNode> seen, GraphKey key) {
    if (key.value != 0 && key == key_ && nodes.size() == node_count_ && seen.size() == described_.size() &&
        (key.is_hash || std::equal(seen.begin(), seen.end(), described_.begin()))) {
        return true;
    }
    clear();
    const bool flags_say_what_runs = (seen.front().node->flags & tensor_flag_compute) != 0;
    size_t next = 0;
    const auto pass_nodes_until = [&](const Tensor* until, const Tensor* fused) {
        const uint32_t before = missed_;
        for (; next < nodes.size() && nodes[next] != until; ++next) {
            const Tensor& node = *nodes[next];
            missed_ += &node != fused && !does_nothing(node) &&
                       (!flags_say_what_runs || (node.flags & tensor_flag_compute) != 0);
        }
        ++next;
        return missed_ != before;
    };
    pass_nodes_until(seen.front().node, nullptr);
    int32_t layer = -1;
    for (size_t i = 0; i < seen.size(); ++i) {
        const bool unseen = pass_nodes_until(i + 1 < seen.size() ? seen[i + 1].node : nullptr, seen[i].fused);
        if (!add(seen[i], unseen, layer)) return false;
    }
    if (key.value == 0 || !described_.resize(seen.size())) return true;
    std::copy(seen.begin(), seen.end(), described_.begin());
    key_ = key;
    node_count_ = nodes.size();
    return true;
}

bool GraphPlan::describe_whole(std::span<const Tensor* const> nodes, std::string_view backend) {
    constexpr uint32_t most_named = 4;
    clear();
    const Tensor* first = nullptr;
    bool one_op = true;
    uint32_t count = 0;
    Joined weights;
    Shape shape;
    for (const Tensor* node : nodes) {
        if (does_nothing(*node)) continue;
        const Shape own = shape_of(*node);
        shape = {++count == 1 ? own.extent : Shape{}.extent, shape.bytes + own.bytes, shape.flops + own.flops};
        if (first == nullptr) first = node;
        one_op = one_op && node->op == first->op;
        if (const Tensor* weight = count <= most_named ? weight_of(*node) : nullptr) weights.add(weight->name());
    }
    if (first == nullptr) return true;
    if (!one_op || count > most_named) return add({.name = "(whole graph)", .tensor = backend}, shape);
    const Tensor* weight = weight_of(*first);
    std::array<char, 96> name{};
    std::snprintf(name.data(), name.size(), "%s (%.*s)", engine::op_description(first),
                  static_cast<int>(backend.size()), backend.data());
    return add({.name = name.data(),
                .tensor = tensor_name(*first),
                .weight = weights.view(),
                .type = text(engine::type_name(weight != nullptr ? weight->type : first->type)),
                .layer = layer_of(*first, weight)},
               shape);
}

void GraphPlan::release() {
    sites_.release();
    shapes_.release();
    described_.release();
    site_cache_.release();
}

}  // namespace ptk::ggml
