#include "ggml/nodes/replay.hpp"

#include <algorithm>

#include "ggml/engine.hpp"
#include "ggml/nodes/node_facts.hpp"

namespace ptk::ggml {

bool Replay::apply(Rules rules, std::span<const Tensor* const> nodes, Scheduler* scheduler) {
    ops_.clear();
    starts_.clear();
    const auto is_flagged = [](const Tensor* node) { return (node->flags & tensor_flag_compute) != 0; };
    const bool flags_say_what_runs = std::ranges::any_of(nodes, is_flagged);
    bool starts = true;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const Tensor& node = *nodes[i];
        if ((rules.skips_views && is_view(node)) || (flags_say_what_runs && !is_flagged(&node))) continue;
        Backend* backend = scheduler != nullptr ? engine::backend_of(scheduler, &node) : nullptr;
        if (backend != nullptr && engine::text(engine::backend_name(backend)) != "CPU") {
            starts = true;
            continue;
        }
        const bool fused = rules.fuses_norms && i + 1 < nodes.size() && is_scaled_norm(node, *nodes[i + 1]);
        if (starts && !starts_.push(static_cast<uint32_t>(ops_.size()))) return false;
        if (!ops_.push({&node, fused ? nodes[++i] : nullptr})) return false;
        starts = false;
    }
    return true;
}

bool Replay::find(std::span<const Tensor* const> nodes, uint32_t count, Scheduler* scheduler, GraphKey key) {
    if (key.value != 0 && key == key_ && nodes.data() == nodes_ && count == ops_.size()) return true;
    key_ = {};
    for (const Rules rules : {Rules{true, true}, Rules{true, false}, Rules{false, false}}) {
        if (!apply(rules, nodes, scheduler) || ops_.size() != count) continue;
        key_ = key;
        nodes_ = nodes.data();
        return true;
    }
    return false;
}

void Replay::release() {
    ops_.release();
    starts_.release();
    key_ = {};
}

}  // namespace ptk::ggml
