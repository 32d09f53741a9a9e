// How a device's probe asks an engine's probe which op of the engine's graph a dispatch is.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>
#include <span>

#include "core/vocabulary.hpp"
#include "runtime/probe_api/private_call.hpp"

namespace ptk {

/// A part of a device buffer that a dispatch is given.
struct BoundRange {
    uint64_t buffer;  ///< the device's handle
    uint64_t offset;
    uint64_t bytes;
};
inline constexpr size_t max_bound_ranges = 16;

struct GraphOp {
    pertoken_site site{};  ///< none if the calling thread is launching no graph, or no op of it fits
    Shape shape;
};

/// The calls are about the calling thread.
struct GraphBridge {
    /// Call it once for each dispatch of a timed step, in order.
    GraphOp (*next_dispatch)(std::span<const BoundRange> ranges);
    /// Whether the thread is in an allocation that the engine's probe has counted.
    bool (*counted_allocation)();
    /// Call it for each device buffer that is made, which may be what the engine is allocating.
    void (*buffer_made)(uint64_t buffer);
};

/// The GraphBridge that the ggml probe exports. That probe may be absent or of another release, so use dlsym.
inline constexpr const char* graph_bridge_symbol = "pertoken_private_graph_bridge_" PERTOKEN_VERSION;

}  // namespace ptk
