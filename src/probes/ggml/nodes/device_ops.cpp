#include "ggml/nodes/device_ops.hpp"

#include <algorithm>

#include "core/base/hash.hpp"
#include "ggml/nodes/device_buffers.hpp"
#include "ggml/nodes/dispatch_match.hpp"
#include "ggml/nodes/node_facts.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

struct Launch {
    std::span<const Tensor* const> nodes;
    bool begun = false;
    int32_t layer = -1;
    DispatchMatcher matcher;
    /// What a Launching has named. `completes` holds until its first launch.
    DispatchMatch named{};
    size_t searched = 0;
};
__attribute__((tls_model("initial-exec"))) constinit thread_local Launch launch;

/// What passes between fused nodes is never stored, so the group's traffic is about that of its heaviest node, or
/// of its products together.
Shape shape_of(const DispatchMatch& match) {
    Shape shape;
    uint64_t product_bytes = 0;
    for (const Tensor* node : match.group.span()) {
        const Shape own = shape_of(*node);
        product_bytes += is_product(*node) ? own.bytes : 0;
        shape = {own.extent, std::max({shape.bytes, own.bytes, product_bytes}), shape.flops + own.flops};
    }
    // However many passes an op takes, its work is counted once.
    return match.completes ? shape : Shape{shape.extent};
}

GraphOp next_dispatch(std::span<const BoundRange> ranges) {
    if (launch.nodes.empty() || !CallScope::inside(Call::split)) return {};
    if (!launch.begun) {
        launch.begun = true;
        launch.matcher.begin(launch.nodes);
    }
    const DispatchMatch match = launch.matcher.next(ranges);
    if (match.group.size == 0) return {};
    return {thread_state.plan.site_of(match.group.span(), false, launch.layer), shape_of(match)};
}

GraphOp next_launch() {
    DispatchMatch& named = launch.named;
    if (named.group.size == 0) return {};
    const GraphOp op{thread_state.plan.site_of(named.group.span(), false, launch.layer), shape_of(named)};
    named.completes = false;
    return op;
}

uint64_t graph_key() {
    if (launch.nodes.empty()) return 0;
    return hash_word(reinterpret_cast<uintptr_t>(launch.nodes.front()), launch.nodes.size()) | 1;
}

bool counted_allocation() { return thread_state.counted_allocation && CallScope::inside(Call::allocation); }

}  // namespace

void offer_graph(std::span<const Tensor* const> nodes) {
    launch.nodes = nodes;
    launch.begun = false;
    launch.layer = -1;
    launch.named.group.size = 0;
    launch.searched = 0;
}

Launching::Launching(std::initializer_list<const Tensor*> nodes)
    : is_outermost_(launch.named.group.size == 0 && !launch.nodes.empty()) {
    if (!is_outermost_) return;
    NodeGroup& group = launch.named.group;
    for (const Tensor* node : nodes) {
        if (node != nullptr && std::ranges::count(group.span(), node) == 0) group.nodes[group.size++] = node;
    }
    launch.named.completes = true;
}

Launching::~Launching() {
    if (is_outermost_) launch.named.group.size = 0;
}

const Tensor* product_by(const Tensor* weight, const Tensor* input) {
    // Nodes are launched in order, but for those that are fused, so the search starts a little before the last find.
    constexpr size_t most_fused = 16;
    for (size_t i = launch.searched - std::min(launch.searched, most_fused); i < launch.nodes.size(); ++i) {
        const Tensor* node = launch.nodes[i];
        if (node->sources[0] != weight || node->sources[1] != input) continue;
        launch.searched = i;
        return node;
    }
    return nullptr;
}

extern "C" __attribute__((visibility("default")))
const GraphBridge pertoken_private_graph_bridge PTK_PRIVATE_SYMBOL(pertoken_private_graph_bridge);
const GraphBridge pertoken_private_graph_bridge{next_dispatch, next_launch, graph_key, counted_allocation,
                                                note_device_buffer};

}  // namespace ptk::ggml
