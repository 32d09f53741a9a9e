// Tells a device's probe, through runtime/probe_api/graph_bridge.hpp, which ops of a graph its dispatches are.
#pragma once

#include <span>

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Names the graph that the calling thread is about to launch. Call it again with no nodes once it has.
void offer_graph(std::span<const Tensor* const> nodes);

}  // namespace ptk::ggml
