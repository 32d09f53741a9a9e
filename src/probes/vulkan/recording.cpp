#include "vulkan/recording.hpp"

#include <pertoken/pertoken.hpp>

#include "vulkan/names.hpp"
#include "vulkan/results.hpp"

namespace ptk::vulkan {
namespace {

/// The thread's last look-up, cached so that each command need not take the device's lock. It is valid until any
/// command buffer is freed, since the driver may then reuse the handle.
struct LastBuffer {
    VkCommandBuffer handle;
    CommandBuffer* buffer;
    uint64_t frees;
};
constinit thread_local LastBuffer last_buffer{};
constinit uint64_t frees = 0;

CommandBuffer* buffer_of(const Locked& /*lock*/, Device& device, VkCommandBuffer handle) {
    CommandBuffer** buffer = device.buffers.find(key_of(handle));
    return buffer != nullptr ? *buffer : nullptr;
}

CommandBuffer* buffer_of(Device& device, VkCommandBuffer handle) {
    LastBuffer& last = last_buffer;
    const uint64_t frees_now = load_relaxed(frees);
    if (last.handle != handle || last.frees != frees_now || last.buffer == nullptr) {
        last = {handle, buffer_of(Locked{device.mutex}, device, handle), frees_now};
    }
    return last.buffer;
}

/// A program may only reset, begin or free a buffer that has finished.
void discard_recording(const Locked& lock, Device& device, CommandBuffer& buffer) {
    Recording* recording = buffer.recording;
    if (recording == nullptr) return;
    buffer.recording = nullptr;
    const bool reusable = (recording->usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) == 0;
    if (reusable && recording->submissions == 1 && recording->counts.dispatches != 0) {
        store_relaxed(device.records_anew, true);
    }
    finish_recording(lock, device, *recording);
    drop_reference(lock, device, recording);
}

void destroy(const Locked& lock, Device& device, CommandBuffer* buffer) {
    __atomic_add_fetch(&frees, 1, __ATOMIC_RELAXED);
    discard_recording(lock, device, *buffer);
    buffer->labels.release();
    buffer->label_text.release();
    std::free(buffer);
}

VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo* info, const VkAllocationCallbacks* allocator,
                     VkCommandPool* out) {
    Device& device = device_of(handle);
    const VkResult result = device.next.CreateCommandPool(handle, info, allocator, out);
    if (result != VK_SUCCESS || info->queueFamilyIndex >= device.families.size()) return result;
    const Locked lock{device.mutex};
    device.pools.set(key_of(*out), {info->queueFamilyIndex, (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) != 0});
    return result;
}

void destroy_pool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
    Device& device = device_of(handle);
    if (pool != VK_NULL_HANDLE) {
        const Locked lock{device.mutex};
        forget_buffers(lock, device, pool);
        device.pools.erase(key_of(pool));
        collect(lock, device);
    }
    device.next.DestroyCommandPool(handle, pool, allocator);
}

VkResult reset_pool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags) {
    Device& device = device_of(handle);
    if (load_relaxed(device.active)) {
        const Locked lock{device.mutex};
        for (const Execution& execution : device.executions) {
            if (execution.recording->pool == pool) finish_recording(lock, device, *execution.recording);
        }
        collect(lock, device);
    }
    return device.next.ResetCommandPool(handle, pool, flags);
}

Reason why_untimable(const Device& device, const CommandPool& pool) {
    const Family& family = device.families[pool.family];
    if (family.valid_bits == 0) return Reason::no_timestamps;
    if (!family.resets_queries && device.host_reset == nullptr) return Reason::no_reset;
    return pool.is_protected ? Reason::protected_buffer : Reason::none;
}

VkResult allocate_buffers(VkDevice handle, const VkCommandBufferAllocateInfo* info, VkCommandBuffer* out) {
    Device& device = device_of(handle);
    const VkResult result = device.next.AllocateCommandBuffers(handle, info, out);
    const Locked lock{device.mutex};
    const CommandPool* pool = device.pools.find(key_of(info->commandPool));
    if (result != VK_SUCCESS || pool == nullptr) return result;
    for (VkCommandBuffer each : std::span{out, info->commandBufferCount}) {
        auto* buffer = make<CommandBuffer>();
        if (buffer != nullptr && device.buffers.set(key_of(each), buffer)) {
            *buffer = {each, info->commandPool, device.families[pool->family], why_untimable(device, *pool)};
        } else {
            std::free(buffer);
        }
    }
    return result;
}

void free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer* buffers) {
    Device& device = device_of(handle);
    {
        const Locked lock{device.mutex};
        for (VkCommandBuffer each : std::span{buffers, count}) {
            if (CommandBuffer* buffer = buffer_of(lock, device, each)) destroy(lock, device, buffer);
            device.buffers.erase(key_of(each));
        }
        collect(lock, device);
    }
    device.next.FreeCommandBuffers(handle, pool, count, buffers);
}

CommandBuffer* start_over(Device& device, VkCommandBuffer handle) {
    const Locked lock{device.mutex};
    CommandBuffer* buffer = buffer_of(lock, device, handle);
    if (buffer != nullptr) discard_recording(lock, device, *buffer);
    collect(lock, device);
    return buffer;
}

VkResult reset_buffer(VkCommandBuffer handle, VkCommandBufferResetFlags flags) {
    Device& device = device_of(handle);
    start_over(device, handle);
    return device.next.ResetCommandBuffer(handle, flags);
}

VkResult begin_buffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo* info) {
    Device& device = device_of(handle);
    // This is done even if the device is not watched yet: a program may make its first pipeline with the buffer already
    // open.
    if (CommandBuffer* buffer = start_over(device, handle)) {
        if ((buffer->recording = make<Recording>()) != nullptr) {
            *buffer->recording = {1, 0, buffer->pool, info->flags, !buffer->family.resets_queries};
        }
        // ggml leaves a buffer open from one call to the next, and its own probe times the encoding.
        buffer->begun = device.graphs == nullptr && is_watched(device) ? ticks_now() : Ticks{};
        buffer->begun_by = pthread_self();
        buffer->pipeline = VK_NULL_HANDLE;
        buffer->set = VK_NULL_HANDLE;
        buffer->labels.clear();
        buffer->label_text.clear();
    }
    return device.next.BeginCommandBuffer(handle, info);
}

VkResult end_buffer(VkCommandBuffer handle) {
    Device& device = device_of(handle);
    const VkResult result = device.next.EndCommandBuffer(handle);
    CommandBuffer* buffer = watched_buffer(device, handle);
    if (buffer == nullptr) return result;
    while (!buffer->labels.empty()) close_label(*buffer);
    if (buffer->begun != Ticks{} && pthread_equal(buffer->begun_by, pthread_self()) != 0) {
        pertoken::span_since(PERTOKEN_SITE(encode, "record commands"), {raw(buffer->begun)});
    }
    return result;
}

}  // namespace

CommandBuffer* watched_buffer(Device& device, VkCommandBuffer handle) {
    CommandBuffer* buffer = is_watched(device) ? buffer_of(device, handle) : nullptr;
    return buffer != nullptr && buffer->recording != nullptr ? buffer : nullptr;
}

Recording* recording_of(const Locked& lock, Device& device, VkCommandBuffer handle) {
    const CommandBuffer* buffer = buffer_of(lock, device, handle);
    return buffer != nullptr ? buffer->recording : nullptr;
}

void drop_reference(const Locked& lock, Device& device, Recording* recording) {
    if (--recording->references != 0) return;
    for (const QueryBlock& block : recording->blocks) device.queries.give_back(block);
    for (const Secondary& secondary : recording->secondaries) drop_reference(lock, device, secondary.recording);
    recording->ops.release();
    recording->blocks.release();
    recording->secondaries.release();
    recording->groups.release();
    std::free(recording);
}

void forget_buffers(const Locked& lock, Device& device, VkCommandPool pool) {
    device.buffers.erase_if([&](CommandBuffer* buffer) {
        const bool gone = pool == VK_NULL_HANDLE || buffer->pool == pool;
        if (gone) destroy(lock, device, buffer);
        return gone;
    });
}

PFN_vkVoidFunction buffer_hook(const char* name) {
    return find_hook(
        name, {PERTOKEN_HOOK(CreateCommandPool, create_pool), PERTOKEN_HOOK(DestroyCommandPool, destroy_pool),
               PERTOKEN_HOOK(ResetCommandPool, reset_pool), PERTOKEN_HOOK(AllocateCommandBuffers, allocate_buffers),
               PERTOKEN_HOOK(FreeCommandBuffers, free_buffers), PERTOKEN_HOOK(ResetCommandBuffer, reset_buffer),
               PERTOKEN_HOOK(BeginCommandBuffer, begin_buffer), PERTOKEN_HOOK(EndCommandBuffer, end_buffer)});
}

}  // namespace ptk::vulkan
