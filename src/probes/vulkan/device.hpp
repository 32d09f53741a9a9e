// What the layer keeps for a VkDevice and its queues.
#pragma once

#include <array>

#include "core/devices/overlapped_ops.hpp"
#include "runtime/devices/device_api.hpp"
#include "runtime/probe_api/graph_bridge.hpp"
#include "vulkan/calls.hpp"
#include "vulkan/handle_map.hpp"
#include "vulkan/queries.hpp"
#include "vulkan/reasons.hpp"

namespace ptk::vulkan {

struct CommandBuffer;
struct Recording;

struct Family {
    uint32_t valid_bits;  ///< 0 if its queues take no timestamps
    bool resets_queries;  ///< false for one that only transfers: the host must reset them
};

struct Queue {
    uint32_t family;
    uint32_t index;
    pertoken_queue track;  ///< registered when it first has timed work
    DeviceClock clock;

    // Batches are numbered from 1 as they are submitted.
    uint64_t submitted;
    uint64_t started;   ///< every batch up to this one is known to be past its waits
    uint64_t finished;  ///< and up to this one, to be complete
    uint64_t gated;     ///< the last batch that may be waiting for something that the host has yet to do

    // Only the thread that has the queue uses these.
    std::array<Interval, 16> labels;
    uint32_t label_depth;
};

/// A fence or a semaphore value whose signal means that a queue has finished a batch.
struct Signal {
    uint64_t handle;
    uint64_t value;
    Queue* queue;
    uint64_t batch;
};

/// A batch that waits for another queue's. The program may never wait for that other batch, whose end is then known
/// only from this one's.
struct Dependency {
    Queue* queue;
    uint64_t batch;
    Signal awaited;
};

/// One execution of a recording, whose timestamps have yet to be read.
struct Execution {
    Recording* recording;      ///< it holds a reference
    const Recording* primary;  ///< only compared, and only until it has finished
    pertoken_site label;       ///< names the dispatches that have no label of their own
    Queue* queue;
    uint64_t batch;
    Origin launch;
    Ticks submit;
    int64_t finished_ns;  ///< when it became known to be complete, or 0
};

struct CommandPool {
    uint32_t family;
    bool is_protected;
};

struct Shader {
    std::array<char, 128> name;
    uint64_t code_hash;
    bool named;  ///< by the program
};

struct DescriptorSet {
    VkDescriptorPool pool;
    uint32_t count;
    std::array<BoundRange, max_bound_ranges> ranges;
};

struct Device {
    // Fixed when it is created.
    VkDevice handle;
    PFN_vkGetDeviceProcAddr next_function;
    Calls next;
    std::array<char, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE + 16> name;
    double ns_per_tick;
    Vec<Family> families;
    uint32_t host_memory_types;       ///< a bit for each type that is not on the device
    PFN_vkResetQueryPool host_reset;  ///< null unless that feature is on
    bool calibrates;
    bool reads_wait;            ///< whether reading any query waits for the whole device
    const GraphBridge* graphs;  ///< null unless it is ggml's, and the ggml probe is loaded

    // Atomic.
    bool active;
    bool lost;
    bool resubmits;     ///< a command buffer has been submitted twice
    bool records_anew;  ///< a reusable command buffer was discarded after one submission

    /// Guards the rest. It is never held while the program's own call runs.
    Mutex mutex;
    HandleMap<Queue*> queues;
    HandleMap<CommandPool> pools;
    HandleMap<CommandBuffer*> buffers;
    HandleMap<Shader> modules;
    HandleMap<Shader> pipelines;
    HandleMap<bool> host_memory;
    HandleMap<bool> host_buffers;
    HandleMap<DescriptorSet> sets;
    Queries queries;
    Vec<Signal> signals;
    Vec<Dependency> dependencies;
    Vec<Execution> executions;  ///< oldest first

    // Working memory.
    Vec<QueryBlock> read_blocks;
    Vec<QueryResult> results;
    Vec<uint64_t> ticks;
    Vec<SizedOp> sized_ops;
};

/// From a device, a queue or a command buffer.
Device& device_of(const void* handle);

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                       const VkAllocationCallbacks* allocator, VkDevice* out);

void activate(Device& device);

/// An engine that hands in its own timestamps would have its ops, waits and counts reported twice.
inline bool is_reporting() { return PERTOKEN_ON() && !pertoken_private_engine_times_ops(); }

/// Nothing is recorded for a device until it has a compute pipeline or is used within a step, so a program that only
/// draws pays next to nothing.
inline bool is_watched(Device& device) {
    if (!is_reporting()) return false;
    if (load_relaxed(device.active)) return true;
    if (pertoken_step_current().id == 0) return false;
    activate(device);
    return true;
}

/// Raises a count. Outside any step it is given a time as well, since the pertoken command may infer steps later.
void count_at(const Origin& origin, pertoken_count_id count, uint64_t amount);

/// Null if the layer has no record of it.
Queue* queue_of(const Locked& lock, Device& device, VkQueue handle);

/// The queue's track in the report.
pertoken_queue track_of(const Locked& lock, const Device& device, Queue& queue);

/// The hook for a call that destroys an object which is a key of one of the device's tables.
template <auto Call, auto Table, class Object>
void forget(VkDevice handle, Object object, const VkAllocationCallbacks* allocator) {
    Device& device = device_of(handle);
    {
        const Locked lock{device.mutex};
        (device.*Table).erase(key_of(object));
    }
    (device.next.*Call)(handle, object, allocator);
}

}  // namespace ptk::vulkan
