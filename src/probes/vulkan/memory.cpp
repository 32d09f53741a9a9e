// Allocations, and which buffers are the host's side of a copy.
#include <pertoken/pertoken.hpp>

#include "vulkan/names.hpp"

namespace ptk::vulkan {
namespace {

VkResult allocate(VkDevice handle, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* allocator,
                  VkDeviceMemory* out) {
    Device& device = device_of(handle);
    pertoken_span span{};
    if (is_watched(device)) {
        span = pertoken_span_begin(PERTOKEN_SITE(alloc, "allocate memory").handle());
        const bool counted = device.graphs != nullptr && device.graphs->counted_allocation();
        if (!counted) count_at(pertoken_private_origin(), PERTOKEN_COUNT_COLD_ALLOCS, 1);
    }
    const VkResult result = device.next.AllocateMemory(handle, info, allocator, out);
    if (span.id != 0) pertoken_span_end(span);
    if (result == VK_SUCCESS && (device.host_memory_types >> info->memoryTypeIndex % VK_MAX_MEMORY_TYPES & 1) != 0) {
        const Locked lock{device.mutex};
        device.host_memory.set(key_of(*out), true);
    }
    return result;
}

/// Where host and device share their memory, only its usage shows that a buffer is for staging.
VkResult create_buffer(VkDevice handle, const VkBufferCreateInfo* info, const VkAllocationCallbacks* allocator,
                       VkBuffer* out) {
    constexpr VkBufferUsageFlags transfer = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    Device& device = device_of(handle);
    const VkResult result = device.next.CreateBuffer(handle, info, allocator, out);
    if (result == VK_SUCCESS && device.graphs != nullptr) device.graphs->buffer_made(key_of(*out));
    if (result == VK_SUCCESS && device.host_memory_types == 0 && info->usage != 0 && (info->usage & ~transfer) == 0) {
        const Locked lock{device.mutex};
        device.host_buffers.set(key_of(*out), true);
    }
    return result;
}

void note_binding(Device& device, VkBuffer buffer, VkDeviceMemory memory) {
    const Locked lock{device.mutex};
    if (device.host_memory.find(key_of(memory)) != nullptr) device.host_buffers.set(key_of(buffer), true);
}

VkResult bind_buffer(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    Device& device = device_of(handle);
    note_binding(device, buffer, memory);
    return device.next.BindBufferMemory(handle, buffer, memory, offset);
}

template <auto Call>
VkResult bind_buffers(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo* infos) {
    Device& device = device_of(handle);
    for (const VkBindBufferMemoryInfo& info : std::span{infos, count}) note_binding(device, info.buffer, info.memory);
    return (device.next.*Call)(handle, count, infos);
}

}  // namespace

bool is_host_buffer(Device& device, VkBuffer buffer) {
    const Locked lock{device.mutex};
    return device.host_buffers.find(key_of(buffer)) != nullptr;
}

PFN_vkVoidFunction memory_hook(const char* name) {
    return find_hook(name,
                     {PERTOKEN_HOOK(AllocateMemory, allocate),
                      PERTOKEN_HOOK(FreeMemory, forget<&Calls::FreeMemory, &Device::host_memory>),
                      PERTOKEN_HOOK(CreateBuffer, create_buffer),
                      PERTOKEN_HOOK(DestroyBuffer, forget<&Calls::DestroyBuffer, &Device::host_buffers>),
                      PERTOKEN_HOOK(BindBufferMemory, bind_buffer), PERTOKEN_HOOK_AS(BindBufferMemory2, bind_buffers),
                      PERTOKEN_HOOK_AS(BindBufferMemory2KHR, bind_buffers)});
}

}  // namespace ptk::vulkan
