// Command buffers, and what was recorded into them.
#pragma once

#include "vulkan/device.hpp"

namespace ptk::vulkan {

/// A dispatch or a copy between two timestamps. A recording's nth op has the nth pair of queries in its blocks.
struct TimedOp {
    pertoken_site site;
    bool takes_label;  ///< a dispatch with no label in its own buffer
    Shape shape;
    uint64_t barriers_before = 0;
};

struct Secondary {
    Recording* recording;  ///< it holds a reference
    pertoken_site label;
};

struct WorkCounts {
    uint64_t dispatches;
    uint64_t copies;
    uint64_t barriers;
    uint64_t untimed;  ///< of the dispatches and copies
    Reason reason;     ///< why the last of those was not timed
    bool waits_for_event;

    void add(const WorkCounts& other) {
        dispatches += other.dispatches;
        copies += other.copies;
        barriers += other.barriers;
        untimed += other.untimed;
        reason = other.untimed != 0 ? other.reason : reason;
        waits_for_event |= other.waits_for_event;
    }
};

/// The commands recorded since one vkBeginCommandBuffer. It outlives a reset of the buffer until its timestamps are
/// read.
struct Recording {
    uint32_t references;  ///< this and the next are guarded by the device's lock
    uint32_t submissions;
    VkCommandPool pool;
    VkCommandBufferUsageFlags usage;
    bool resets_on_host;
    WorkCounts counts;  ///< its secondaries' included
    Vec<TimedOp> ops;
    Vec<QueryBlock> blocks;
    Vec<Secondary> secondaries;
    Vec<pertoken_site> groups;  ///< its labels, other than those that name just one op
};

struct OpenLabel {
    uint32_t text_at;  ///< in CommandBuffer::label_text, and ended by a NUL
    int32_t layer;
    uint64_t dispatches_before;
    uint64_t copies_before;
    bool has_inner;  ///< another label, or a secondary buffer, which may have its own
};

/// Vulkan lets only one thread use a command buffer at a time, so this needs no lock.
struct CommandBuffer {
    VkCommandBuffer handle;
    VkCommandPool pool;
    Family family;
    Reason untimable;      ///< why nothing in this pool's buffers can be timed
    Recording* recording;  ///< null until it is begun

    Ticks begun;
    pthread_t begun_by;
    VkPipeline pipeline;
    VkDescriptorSet set;
    Vec<OpenLabel> labels;
    Vec<char> label_text;
};

/// Null unless it has been begun and the device is watched.
CommandBuffer* watched_buffer(Device& device, VkCommandBuffer handle);
/// Null unless it has been begun.
Recording* recording_of(const Locked& lock, Device& device, VkCommandBuffer handle);

void drop_reference(const Locked& lock, Device& device, Recording* recording);

/// Forgets the buffers of a pool, or with a null handle of all pools.
void forget_buffers(const Locked& lock, Device& device, VkCommandPool pool);

}  // namespace ptk::vulkan
