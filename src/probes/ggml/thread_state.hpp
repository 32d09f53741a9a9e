// What the probe keeps for each thread that calls the engine.
#pragma once

#include <array>
#include <cstdint>

#include "common/call_scope.hpp"
#include "core/base/atomics.hpp"
#include "core/base/vec.hpp"
#include "ggml/nodes/barriers.hpp"
#include "ggml/nodes/graph_plan.hpp"
#include "ggml/nodes/replay.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {

struct LlamaLane;
struct ModelLane;

/// Kinds of call that nest, and of which only the outermost is recorded.
enum class Call : uint8_t { decode, evaluation, split, wait, copy, allocation, build, sampler, sampler_copy, count };
using CallScope = probe::CallScope<Call>;
using probe::probing;

/// What has been seen of the nodes of the graph that this thread is running.
struct NodeLog {
    SeenNode* nodes;
    Ticks* begins;
    uint32_t size;
    uint32_t capacity;  ///< 0 while no graph is being watched
    uint32_t barriers;
    uint32_t* first_barriers;  ///< for each node, the barriers before it
    ShortTicks* exits;         ///< from each barrier
    uint32_t most_exits;       ///< 0 unless barriers are being timed
    /// When the last barrier was left, until the next node has taken that for its begin.
    Ticks last_exit;
    bool timed;
    bool experts;
    bool cpu_counter;  ///< whether the runtime's clock is the one that can be read inline
    bool hashes;
    uint64_t hash;  ///< of the nodes so far, if it `hashes`
    Ticks end;      ///< when the CPU back end finished, if that was seen
    /// When each node ended, by the back end's callback. Null unless the hooks on nodes may be hidden.
    Ticks* ends;
    uint32_t end_count;
};

struct ThreadState {
    NodeLog log;
    Vec<SeenNode> seen;
    Vec<Ticks> begins;
    Vec<Ticks> ends;
    Vec<uint32_t> first_barriers;
    Vec<ShortTicks> exits;
    Vec<uint32_t> barrier_waits;
    Vec<uint8_t> barrier_shares;
    /// For any worker, whether or not it launches graphs. Null until it has tried to take one.
    Arrivals* arrivals;
    bool sought_arrivals;
    GraphPlan plan;
    Replay replay;
    /// The back ends and schedulers that have been given work since they were last waited for.
    std::array<const void*, 16> busy;

    /// The lane of this thread's latest decode.
    LlamaLane* lane;
    /// The lane whose output is being sampled, and since when.
    LlamaLane* sampling;
    Ticks sampling_since;
    LlamaLane* last_sampled;

    /// The latest step that this thread began for a graph outside any decode, and its lane if that is a model's.
    pertoken_step graph_step;
    ModelLane* model_lane;
    Ticks graph_end;
    bool graph_on_device;

    bool counted_allocation;  ///< within the allocation of a buffer that has been counted as a cold one
    bool registered;
};

/// The probe is loaded at start-up, so its thread-local storage is always static.
extern __thread ThreadState thread_state __attribute__((tls_model("initial-exec")));

/// Call before recording: has the thread's memory freed when it ends, and says what the probe measures.
void prepare_thread();

/// The calling thread's step has lasted at least until now, if the probe began it.
void pause_step();

}  // namespace ptk::ggml
