#include "vulkan/write_timestamps.hpp"

namespace ptk::vulkan {
namespace {

/// A buffer that may be submitted again in a timed step needs its timestamps whenever it is recorded, unless the
/// program has shown that it records its buffers anew each time.
bool stamps_wanted(const Device& device, const Recording& recording) {
    if (pertoken_private_times_ops()) return true;
    if ((recording.usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) != 0) return false;
    return load_relaxed(device.resubmits) || !load_relaxed(device.records_anew);
}

/// The queries' reset is recorded in the command buffer, so it runs with every submission. A reset is illegal inside a
/// render pass, but so is every command that is timed.
Reason add_block(Device& device, CommandBuffer& buffer) {
    Recording& recording = *buffer.recording;
    if (!recording.blocks.reserve(recording.blocks.size() + 1)) return Reason::no_memory;
    QueryBlock block{};
    if (const Locked lock{device.mutex}; !device.queries.take(device, block)) return Reason::no_queries;
    static_cast<void>(recording.blocks.push(block));
    if (!recording.resets_on_host) {
        device.next.CmdResetQueryPool(buffer.handle, block.pool, block.first, QueryBlock::queries);
    }
    return Reason::none;
}

Reason try_to_prepare(Device& device, CommandBuffer& buffer) {
    Recording& recording = *buffer.recording;
    if (buffer.untimable != Reason::none) return buffer.untimable;
    if ((recording.usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0) return Reason::simultaneous_use;
    if (load_relaxed(device.lost)) return Reason::device_lost;
    if (!stamps_wanted(device, recording)) return Reason::recorded_untimed;
    if (!recording.ops.reserve(recording.ops.size() + 1)) return Reason::no_memory;
    return recording.ops.size() < recording.blocks.size() * QueryBlock::ops ? Reason::none : add_block(device, buffer);
}

/// Both timestamps are written at the bottom of the pipe, where they wait for all earlier commands and hold back none.
/// So a barrier's stall comes before the first. At the top of the pipe the first would be written at once, and the op
/// would be charged for whatever was still running.
void stamp(const Device& device, const CommandBuffer& buffer, uint32_t which) {
    const size_t op = buffer.recording->ops.size() - 1;
    const QueryBlock& block = buffer.recording->blocks[op / QueryBlock::ops];
    device.next.CmdWriteTimestamp(buffer.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, block.pool,
                                  block.first + static_cast<uint32_t>(op % QueryBlock::ops) * 2 + which);
}

}  // namespace

bool prepare_stamps(Device& device, CommandBuffer& buffer) {
    const Reason reason = try_to_prepare(device, buffer);
    if (reason != Reason::none) buffer.recording->counts.add({.untimed = 1, .reason = reason});
    return reason == Reason::none;
}

void stamp_begin(const Device& device, CommandBuffer& buffer, const TimedOp& op) {
    Recording& recording = *buffer.recording;
    if (recording.ops.push(op)) recording.ops.back().barriers_before = recording.counts.barriers;
    stamp(device, buffer, 0);
}

void stamp_end(const Device& device, const CommandBuffer& buffer) { stamp(device, buffer, 1); }

}  // namespace ptk::vulkan
