#include "ggml/nodes/device_ops.hpp"

#include <algorithm>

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
};
__attribute__((tls_model("initial-exec"))) constinit thread_local Launch launch;

/// What passes between fused nodes is never stored, so the group's traffic is about that of its heaviest node.
Shape shape_of(const DispatchMatch& match) {
    Shape shape;
    for (const Tensor* node : match.group.span()) {
        const Shape own = shape_of(*node);
        shape = {own.extent, std::max(shape.bytes, own.bytes), shape.flops + own.flops};
    }
    // However many passes an op takes, its work is counted once.
    return match.completes ? shape : Shape{shape.extent};
}

GraphOp next_dispatch(std::span<const BoundRange> ranges) {
    if (launch.nodes.empty() || !CallScope::inside(Call::split)) return {};
    if (!launch.begun) {
        launch.begun = true;
        launch.layer = -1;
        launch.matcher.begin(launch.nodes);
    }
    const DispatchMatch match = launch.matcher.next(ranges);
    if (match.group.size == 0) return {};
    return {thread_state.plan.site_of(match.group.span(), false, launch.layer), shape_of(match)};
}

bool counted_allocation() { return thread_state.counted_allocation && CallScope::inside(Call::allocation); }

}  // namespace

void offer_graph(std::span<const Tensor* const> nodes) {
    launch.nodes = nodes;
    launch.begun = false;
}

extern "C" __attribute__((visibility("default")))
const GraphBridge pertoken_private_graph_bridge PTK_PRIVATE_SYMBOL(pertoken_private_graph_bridge);
const GraphBridge pertoken_private_graph_bridge{next_dispatch, counted_allocation, note_device_buffer};

}  // namespace ptk::ggml
