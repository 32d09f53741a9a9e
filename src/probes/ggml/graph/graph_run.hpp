// Watches one graph run on one back end, and records its ops.
#pragma once

#include <span>

#include "ggml/graph/experts.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {

/// On the path of every node, so it only stores. The op's time runs until the next begins, closing barrier included.
inline void note_node(const Tensor* node, const Tensor* fused) {
    NodeLog& log = thread_state.log;
    if (log.size >= log.capacity) return;
    if (log.timed) log.begins[log.size] = log.cpu_counter ? read_cpu_counter() : ticks_now();
    log.nodes[log.size++] = {node, fused};
    if (log.experts) [[unlikely]] {
        note_experts(*node);
    }
}

/// Call when any graph has been built or placed in memory, which may change the nodes of one that ran before.
void note_graph_changed();

class GraphRun {
public:
    /// `backend` is null for a graph that is given straight to the CPU.
    GraphRun(Backend* backend, Graph* graph);
    void finish();

private:
    void record(Ticks end, size_t count, const Ticks* begins) const;
    void finish_unseen(Ticks end) const;

    Backend* backend_;
    std::span<const Tensor* const> nodes_;
    Ticks begin_{};
};

}  // namespace ptk::ggml
