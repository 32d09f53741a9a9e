// The commands that are timed or counted: dispatches, copies, fills and barriers.
#include "vulkan/names.hpp"
#include "vulkan/write_timestamps.hpp"

namespace ptk::vulkan {
namespace {

/// Passes a command on, between two timestamps if it is to be timed. Only then is `describe` called.
template <auto Call, class Describe, class... Arguments>
void time(uint64_t WorkCounts::*count, Describe describe, VkCommandBuffer handle, Arguments... arguments) {
    Device& device = device_of(handle);
    CommandBuffer* buffer = watched_buffer(device, handle);
    if (buffer != nullptr) ++(buffer->recording->counts.*count);
    const bool timed = buffer != nullptr && prepare_stamps(device, *buffer);
    if (timed) stamp_begin(device, *buffer, describe(device, *buffer));
    (device.next.*Call)(handle, arguments...);
    if (timed) stamp_end(device, *buffer);
}

TimedOp describe_dispatch(Device& device, const CommandBuffer& buffer) {
    if (const GraphOp op = graph_op_of(device, buffer); op.site.id != 0) return {op.site, false, op.shape};
    const Label label = label_of(buffer);
    const Shader pipeline = pipeline_of(device, buffer.pipeline);
    const bool labelled = label.text != nullptr && *label.text != '\0';
    const SiteFields site{.name = labelled ? label.text : pipeline.name.data(),
                          .tensor = labelled && pipeline.named ? pipeline.name.data() : "",
                          .layer = label.layer};
    return {pertoken_private_site_register(&site), !labelled};
}

template <auto Call, class... Arguments>
void dispatch(VkCommandBuffer handle, Arguments... arguments) {
    time<Call>(&WorkCounts::dispatches, describe_dispatch, handle, arguments...);
}

/// A copy or a fill. A null buffer stands for an image, and no bytes for an unknown size.
struct Copy {
    const char* name = "copy";
    VkBuffer from = VK_NULL_HANDLE;
    VkBuffer to = VK_NULL_HANDLE;
    uint64_t bytes = 0;
    bool from_host = false;
};

template <auto Call, class... Arguments>
void time_copy(const Copy& copy, VkCommandBuffer handle, Arguments... arguments) {
    const auto describe = [&copy](Device& device, const CommandBuffer& buffer) {
        const bool from_host = copy.from_host || is_host_buffer(device, copy.from);
        const bool crosses = from_host != is_host_buffer(device, copy.to);
        const char* kind = !crosses ? copy.name : from_host ? "copy to device" : "copy to host";
        // A label around many commands is about their work, and would hide the copies among its dispatches.
        const Label label = label_of(buffer);
        const SiteFields site{.line = crosses ? Line::transfer : Line::op,
                              .name = kind,
                              .tensor = label.text != nullptr ? label.text : "",
                              .layer = label.layer};
        return TimedOp{pertoken_private_site_register(&site), false, {.bytes = copy.bytes}};
    };
    time<Call>(&WorkCounts::copies, describe, handle, arguments...);
}

template <class Region>
uint64_t bytes_in(const Region* regions, uint32_t count) {
    uint64_t bytes = 0;
    for (const Region& region : std::span{regions, count}) bytes += region.size;
    return bytes;
}

void copy_buffer(VkCommandBuffer handle, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy* regions) {
    time_copy<&Calls::CmdCopyBuffer>({.from = from, .to = to, .bytes = bytes_in(regions, count)}, handle, from, to,
                                     count, regions);
}

template <auto Call, class Info>
void copy_by_info(VkCommandBuffer handle, const Info* info) {
    Copy copy;
    if constexpr (requires { info->srcBuffer; }) copy.from = info->srcBuffer;
    if constexpr (requires { info->dstBuffer; }) copy.to = info->dstBuffer;
    if constexpr (requires { info->pRegions->size; }) copy.bytes = bytes_in(info->pRegions, info->regionCount);
    time_copy<Call>(copy, handle, info);
}

template <auto Call, class... Rest>
void copy_image(VkCommandBuffer handle, Rest... rest) {
    time_copy<Call>({}, handle, rest...);
}

template <auto Call, class... Rest>
void copy_to_image(VkCommandBuffer handle, VkBuffer from, Rest... rest) {
    time_copy<Call>({.from = from}, handle, from, rest...);
}

template <auto Call, class... Rest>
void copy_from_image(VkCommandBuffer handle, VkImage from, VkImageLayout layout, VkBuffer to, Rest... rest) {
    time_copy<Call>({.to = to}, handle, from, layout, to, rest...);
}

template <auto Call, class... Rest>
void clear_image(VkCommandBuffer handle, Rest... rest) {
    time_copy<Call>({.name = "fill"}, handle, rest...);
}

void fill_buffer(VkCommandBuffer handle, VkBuffer to, VkDeviceSize offset, VkDeviceSize bytes, uint32_t word) {
    const Copy fill{.name = "fill", .bytes = bytes != VK_WHOLE_SIZE ? bytes : 0};
    time_copy<&Calls::CmdFillBuffer>(fill, handle, to, offset, bytes, word);
}

void update_buffer(VkCommandBuffer handle, VkBuffer to, VkDeviceSize offset, VkDeviceSize bytes, const void* data) {
    time_copy<&Calls::CmdUpdateBuffer>({.to = to, .bytes = bytes, .from_host = true}, handle, to, offset, bytes, data);
}

template <auto Call, bool on_event = false, class... Arguments>
void barrier(VkCommandBuffer handle, Arguments... arguments) {
    Device& device = device_of(handle);
    if (CommandBuffer* buffer = watched_buffer(device, handle)) {
        buffer->recording->counts.add({.barriers = 1, .waits_for_event = on_event});
    }
    (device.next.*Call)(handle, arguments...);
}

/// A secondary buffer resets and writes its own queries. Two runs at once cannot clash: that needs SIMULTANEOUS_USE,
/// and such a buffer gets no queries.
void add_secondaries(Device& device, CommandBuffer& buffer, std::span<const VkCommandBuffer> secondaries) {
    const Label label = label_of(buffer);
    const pertoken_site site =
        label.text != nullptr ? pertoken_site_register(PERTOKEN_LINE_OP, label.text, label.layer) : pertoken_site{};
    if (!buffer.labels.empty()) buffer.labels.back().has_inner = true;
    Recording& primary = *buffer.recording;
    const Locked lock{device.mutex};
    for (VkCommandBuffer each : secondaries) {
        Recording* secondary = recording_of(lock, device, each);
        if (secondary != nullptr) primary.counts.add(secondary->counts);
        if (secondary != nullptr && primary.secondaries.push({secondary, site})) {
            ++secondary->references;
        } else {
            primary.counts.add({.untimed = 1, .reason = Reason::no_memory});
        }
    }
}

void execute(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer* secondaries) {
    Device& device = device_of(handle);
    if (CommandBuffer* buffer = watched_buffer(device, handle)) add_secondaries(device, *buffer, {secondaries, count});
    device.next.CmdExecuteCommands(handle, count, secondaries);
}

}  // namespace

PFN_vkVoidFunction command_hook(const char* name) {
    return find_hook(name, {
                               PERTOKEN_HOOK_AS(CmdDispatch, dispatch),
                               PERTOKEN_HOOK_AS(CmdDispatchBase, dispatch),
                               PERTOKEN_HOOK_AS(CmdDispatchBaseKHR, dispatch),
                               PERTOKEN_HOOK_AS(CmdDispatchIndirect, dispatch),
                               PERTOKEN_HOOK(CmdCopyBuffer, copy_buffer),
                               PERTOKEN_HOOK_AS(CmdCopyBuffer2, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyBuffer2KHR, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyImage, copy_image),
                               PERTOKEN_HOOK_AS(CmdCopyImage2, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyImage2KHR, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyBufferToImage, copy_to_image),
                               PERTOKEN_HOOK_AS(CmdCopyBufferToImage2, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyBufferToImage2KHR, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyImageToBuffer, copy_from_image),
                               PERTOKEN_HOOK_AS(CmdCopyImageToBuffer2, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdCopyImageToBuffer2KHR, copy_by_info),
                               PERTOKEN_HOOK_AS(CmdClearColorImage, clear_image),
                               PERTOKEN_HOOK(CmdFillBuffer, fill_buffer),
                               PERTOKEN_HOOK(CmdUpdateBuffer, update_buffer),
                               PERTOKEN_HOOK_AS(CmdPipelineBarrier, barrier),
                               PERTOKEN_HOOK_AS(CmdPipelineBarrier2, barrier),
                               PERTOKEN_HOOK_AS(CmdPipelineBarrier2KHR, barrier),
                               PERTOKEN_HOOK(CmdWaitEvents, barrier<&Calls::CmdWaitEvents, true>),
                               PERTOKEN_HOOK(CmdWaitEvents2, barrier<&Calls::CmdWaitEvents2, true>),
                               PERTOKEN_HOOK(CmdWaitEvents2KHR, barrier<&Calls::CmdWaitEvents2KHR, true>),
                               PERTOKEN_HOOK(CmdExecuteCommands, execute),
                           });
}

}  // namespace ptk::vulkan
