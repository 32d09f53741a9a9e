// Tells a device's probe, through runtime/probe_api/graph_bridge.hpp, which ops of a graph its dispatches are.
#pragma once

#include <initializer_list>
#include <span>

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Names the graph that the calling thread is about to launch. Call it again with no nodes once it has.
void offer_graph(std::span<const Tensor* const> nodes);

/// While it lives, what the calling thread launches is the work of these nodes. The outermost one counts.
class Launching {
public:
    /// Null nodes are left out.
    explicit Launching(std::initializer_list<const Tensor*> nodes);
    Launching(const Launching&) = delete;
    Launching& operator=(const Launching&) = delete;
    ~Launching();

private:
    bool is_outermost_;
};

/// The node of the graph in launch that multiplies by `weight`, or null.
const Tensor* product_by(const Tensor* weight, const Tensor* input);

}  // namespace ptk::ggml
