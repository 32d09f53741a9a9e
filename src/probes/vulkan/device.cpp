#include "vulkan/device.hpp"

#include <dlfcn.h>

#include <cstdio>

#include "vulkan/capabilities.hpp"
#include "vulkan/recording.hpp"
#include "vulkan/results.hpp"

namespace ptk::vulkan {
namespace {

constinit DispatchList<Device> devices;

/// The tracks of destroyed queues. A program that makes a device for each job would otherwise use them all up.
struct SpareTrack {
    uint64_t name_hash;
    pertoken_queue track;
};
constinit Vec<SpareTrack> spare_tracks;
constinit Mutex spare_tracks_mutex;

uint64_t name_hash(const Device& device, const Queue& queue) {
    return hash_text(uint64_t{queue.family} << 32 | queue.index, device.name.data());
}

void load_calls(Device& device, const Instance& instance) {
#define PERTOKEN_LOAD(name) \
    device.next.name = reinterpret_cast<PFN_vk##name>(device.next_function(device.handle, "vk" #name));
#define PERTOKEN_LOAD_DEBUG(name)    \
    PERTOKEN_LOAD(name)              \
    if (device.next.name == nullptr) \
        device.next.name = reinterpret_cast<PFN_vk##name>(instance.next(instance.handle, "vk" #name));
    PERTOKEN_VULKAN_CALLS(PERTOKEN_LOAD)
    PERTOKEN_VULKAN_DEBUG_CALLS(PERTOKEN_LOAD_DEBUG)
#undef PERTOKEN_LOAD
#undef PERTOKEN_LOAD_DEBUG
}

void release(const Locked& lock, Device& device) {
    forget_buffers(lock, device, VK_NULL_HANDLE);
    device.queries.destroy(device);
    device.queues.erase_if([&](Queue* queue) {
        const Locked spares{spare_tracks_mutex};
        if (queue->track.id != 0) static_cast<void>(spare_tracks.push({name_hash(device, *queue), queue->track}));
        std::free(queue);
        return true;
    });
    [](auto&... tables) { (tables.release(), ...); }(
        device.families, device.queues, device.pools, device.buffers, device.modules, device.pipelines,
        device.host_memory, device.host_buffers, device.sets, device.signals, device.dependencies, device.executions,
        device.read_blocks, device.results, device.ticks, device.sized_ops);
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
    if (handle == nullptr) return;
    Device& device = device_of(handle);
    const PFN_vkDestroyDevice destroy = device.next.DestroyDevice;
    {
        const Locked lock{device.mutex};
        finish_all(lock, device);
        collect(lock, device);
        release(lock, device);
    }
    devices.remove(&device);
    destroy(handle, allocator);
}

void add_queue(Device& device, VkQueue handle, uint32_t family, uint32_t index) {
    const Locked lock{device.mutex};
    if (handle == nullptr || family >= device.families.size() || queue_of(lock, device, handle) != nullptr) return;
    auto* queue = make<Queue>();
    if (queue == nullptr || !device.queues.set(key_of(handle), queue)) return std::free(queue);
    queue->family = family;
    queue->index = index;
    queue->clock = DeviceClock{{device.ns_per_tick, device.families[family].valid_bits}};
}

void get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue* out) {
    Device& device = device_of(handle);
    device.next.GetDeviceQueue(handle, family, index, out);
    add_queue(device, *out, family, index);
}

void get_queue2(VkDevice handle, const VkDeviceQueueInfo2* info, VkQueue* out) {
    Device& device = device_of(handle);
    device.next.GetDeviceQueue2(handle, info, out);
    add_queue(device, *out, info->queueFamilyIndex, info->queueIndex);
}

}  // namespace

Device& device_of(const void* handle) { return *devices.find(handle); }

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    const auto* link = take_link<VkLayerDeviceCreateInfo>(given->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
    Device* device = devices.reserve();
    if (device == nullptr) return VK_ERROR_OUT_OF_HOST_MEMORY;
    const Instance& instance = instance_of(physical);
    device->next_function = link->pfnNextGetDeviceProcAddr;
    describe(*device, instance, physical);

    const DeviceRequest request{*device, instance, physical, *given};
    const auto create =
        reinterpret_cast<PFN_vkCreateDevice>(link->pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));
    const VkResult result = create(physical, &request.info(), allocator, out);
    if (result != VK_SUCCESS) {
        device->families.release();
        devices.remove(device);
        return result;
    }
    device->handle = *out;
    load_calls(*device, instance);
    request.apply(*device);
    if (instance.is_ggml) device->graphs = find_graph_bridge();
    devices.publish(device, *out);
    return result;
}

void activate(Device& device) {
    if (__atomic_exchange_n(&device.active, true, __ATOMIC_RELAXED)) return;
    pertoken_private_declare_measured(bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync),
                                      bit_of(PERTOKEN_COUNT_DISPATCHES) | bit_of(PERTOKEN_COUNT_BARRIERS) |
                                          bit_of(PERTOKEN_COUNT_COMMITS) | bit_of(PERTOKEN_COUNT_COLD_ALLOCS) |
                                          bit_of(PERTOKEN_COUNT_SYNC_WAITS) | bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS));
}

void count_at(const Origin& origin, pertoken_count_id count, uint64_t amount) {
    if (pertoken_step_current().id != 0) return pertoken_count(count, amount);
    if (amount != 0) pertoken_private_count_for(&origin, count, amount);
}

Queue* queue_of(const Locked& /*lock*/, Device& device, VkQueue handle) {
    Queue** queue = device.queues.find(key_of(handle));
    return queue != nullptr ? *queue : nullptr;
}

pertoken_queue track_of(const Locked& /*lock*/, const Device& device, Queue& queue) {
    if (queue.track.id != 0) return queue.track;
    pertoken_private_declare_measured(bit_of(Line::op) | bit_of(Line::gap) | bit_of(Line::transfer), 0);
    const Locked spares{spare_tracks_mutex};
    if (auto* spare = std::ranges::find(spare_tracks, name_hash(device, queue), &SpareTrack::name_hash);
        spare != spare_tracks.end()) {
        queue.track = spare->track;
        *spare = spare_tracks.back();
        spare_tracks.truncate(spare_tracks.size() - 1);
        return queue.track;
    }
    std::array<char, 32> name{};
    std::snprintf(name.data(), name.size(), "queue %u.%u", queue.family, queue.index);
    return queue.track = pertoken_private_queue_register(device.name.data(), name.data());
}

PFN_vkVoidFunction device_hook(const char* name) {
    return find_hook(name, {PERTOKEN_HOOK(DestroyDevice, destroy_device), PERTOKEN_HOOK(GetDeviceQueue, get_queue),
                            PERTOKEN_HOOK(GetDeviceQueue2, get_queue2)});
}

}  // namespace ptk::vulkan
