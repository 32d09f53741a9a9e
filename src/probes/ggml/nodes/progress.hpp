// How far a long prompt has got within its step, as a gauge. The step's tokens are counted only when it is over.
#pragma once

#include <cstdint>
#include <span>

#include "core/vocabulary.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

struct Progress {
    bool is_wanted;
    /// The nodes that the running graph has yet to reach. Empty unless the whole model is in that graph.
    std::span<const Tensor* const> ahead;
    double tokens_per_node;
    double tokens;
};
[[gnu::tls_model("initial-exec")]] constinit inline thread_local Progress progress{};

/// At the begin of a step, and just before its tokens are counted.
void expect_progress(Phase phase, uint32_t tokens);
void end_progress();

/// Call these only while progress is wanted. A graph ends with a null node.
void begin_graph_progress(std::span<const Tensor* const> nodes);
void advance_progress(const Tensor* node);

}  // namespace ptk::ggml
