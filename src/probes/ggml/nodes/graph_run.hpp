// Watches one graph run, and records its ops.
#pragma once

#include <span>

#include "ggml/nodes/experts.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {

/// Of all that names and sizes a node. It is taken as the node starts, when the back end is about to read the same
/// memory.
uint64_t hash_node(uint64_t hash, const Tensor& node);

inline Ticks stamp(const NodeLog& log) { return log.cpu_counter ? read_cpu_counter() : ticks_now(); }

/// On the path of every node, so it only stores. The op's time runs until the next begins, closing barrier included.
inline void note_node(const Tensor* node, const Tensor* fused) {
    NodeLog& log = thread_state.log;
    if (log.size >= log.capacity) return;
    if (log.timed) {
        log.begins[log.size] = log.last_exit != Ticks{} ? log.last_exit : stamp(log);
        log.last_exit = {};
        log.first_barriers[log.size] = log.barriers;
    }
    log.nodes[log.size++] = {node, fused};
    if (log.hashes) log.hash = hash_node(log.hash, *node);
    if (log.experts) [[unlikely]] {
        note_experts(*node);
    }
}

/// From the back end's callback. This comes before the op's closing barrier, so that wait goes to the next op.
inline void note_node_end() {
    NodeLog& log = thread_state.log;
    if (log.ends != nullptr && log.end_count < log.capacity) log.ends[log.end_count++] = stamp(log);
}

/// Call when any graph has been built or placed in memory, which may change the nodes of one that ran before.
void note_graph_changed();

class GraphRun {
public:
    /// A split on `backend`, which is null for a graph that is given straight to the CPU; or a whole graph of
    /// `scheduler`, in a build that hides its splits.
    GraphRun(Graph* graph, Backend* backend, Scheduler* scheduler);
    void finish();

private:
    const uint8_t* barrier_shares(Ticks end) const;
    bool finish_seen(Ticks end) const;
    bool finish_replayed(Ticks end) const;
    void finish_unseen(std::string_view backend, Ticks end) const;
    std::string_view backend_name() const;

    Backend* backend_;
    Scheduler* scheduler_;
    std::span<const Tensor* const> nodes_;
    Ticks begin_{};
};

}  // namespace ptk::ggml
