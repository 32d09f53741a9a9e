// Which of an engine's ops each kernel of a CUDA graph is. A graph is launched in one call, so that is noted while it
// is captured.
#pragma once

#include <cstdint>

#include "runtime/probe_api/graph_bridge.hpp"

namespace ptk::cuda {

/// The kernels of a captured graph that no record has been matched to yet.
struct Capture {
    uint64_t next = 0;
    uint64_t end = 0;
};

uint64_t hash_of_kernel(const char* symbol);

// These three are about the calling thread's capture. `key` is the engine's name for the graph, or 0.
void begin_capture();
/// Does nothing unless the thread is capturing.
void add_to_capture(const char* symbol, const GraphOp& op);
void end_capture(uint64_t key);

/// The latest under this key. Empty if there is none.
Capture capture_of(uint64_t key);

/// The op of the next kernel that ran, if it is the one that was captured next. Otherwise the order cannot be relied
/// on, and neither this kernel nor the rest get one.
GraphOp take_captured_op(Capture& capture, uint64_t kernel_hash);

}  // namespace ptk::cuda
