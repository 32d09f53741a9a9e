// How a device's probe asks an engine's probe which op of the engine's graph a dispatch is.
#pragma once

#include <dlfcn.h>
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
    /// For a back end whose own functions show which op they launch. Call it once for each launch.
    GraphOp (*next_launch)();
    /// Equal for two launches of one graph, and 0 outside any.
    uint64_t (*graph_key)();
    /// Whether the thread is in an allocation that the engine's probe has counted.
    bool (*counted_allocation)();
    /// Call it for each device buffer that is made, which may be what the engine is allocating.
    void (*buffer_made)(uint64_t buffer);
};

/// The one that the ggml probe exports. Null if that probe is absent, or of another release.
inline const GraphBridge* find_graph_bridge() {
    const void* bridge = dlsym(RTLD_DEFAULT, "pertoken_private_graph_bridge_" PERTOKEN_VERSION);
    if (bridge == nullptr) dlerror();
    return static_cast<const GraphBridge*>(bridge);
}

}  // namespace ptk
