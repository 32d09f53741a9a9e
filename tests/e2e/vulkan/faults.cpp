// A layer that lies below pertoken's and makes lavapipe look like a lesser device, as the variable FAULT says.
// It serves one device at a time, and prints how many timestamps were written.
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string_view>
#include <utility>

namespace {

constexpr float odd_period_ns = 52.0833F;
constexpr uint32_t odd_bits = 36;

PFN_vkGetInstanceProcAddr next_of_instance;
PFN_vkGetDeviceProcAddr next_of_device;
VkInstance instance;
VkDevice device;
PFN_vkGetPhysicalDeviceProperties next_properties;
PFN_vkGetPhysicalDeviceQueueFamilyProperties next_families;
PFN_vkEnumerateDeviceExtensionProperties next_extensions;
VkQueue only_queue;
int timestamps = 0;
int waits = 0;

#define NEXT(name) reinterpret_cast<PFN_##name>(next_of_device(device, #name))
#define NEXT_OF_INSTANCE(name) reinterpret_cast<PFN_##name>(next_of_instance(instance, #name))

bool has(std::string_view fault) {
    const char* faults = std::getenv("FAULT");
    return faults != nullptr && std::string_view{faults}.find(fault) != std::string_view::npos;
}

/// A slow, narrow counter that wraps 50 ms after it is first read.
uint64_t odd_ticks(uint64_t ns) {
    static const uint64_t zero_ns = ns + 50'000'000;
    const auto ticks = static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(ns - zero_ns)) / odd_period_ns);
    return static_cast<uint64_t>(ticks) & ((uint64_t{1} << odd_bits) - 1);
}

template <class Info>
auto take_link(const void* chain, VkStructureType type) {
    const auto as_info = [](const void* link) { return const_cast<Info*>(static_cast<const Info*>(link)); };
    Info* info = as_info(chain);
    while (info->sType != type || info->function != VK_LAYER_LINK_INFO) info = as_info(info->pNext);
    return std::exchange(info->u.pLayerInfo, info->u.pLayerInfo->pNext);
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* out) {
    next_of_instance = take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                           ->pfnNextGetInstanceProcAddr;
    instance = nullptr;
    const VkResult result = NEXT_OF_INSTANCE(vkCreateInstance)(info, allocator, out);
    instance = *out;
    next_properties = NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties);
    next_families = NEXT_OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties);
    next_extensions = NEXT_OF_INSTANCE(vkEnumerateDeviceExtensionProperties);
    return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    next_of_device = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                         ->pfnNextGetDeviceProcAddr;
    const VkResult result = NEXT_OF_INSTANCE(vkCreateDevice)(physical, info, allocator, out);
    device = *out;
    return result;
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
    std::fprintf(stderr, "timestamps written: %d\n", timestamps);
    NEXT(vkDestroyDevice)(handle, allocator);
}

void properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* out) {
    next_properties(physical, out);
    if (has("odd-clock")) out->limits.timestampPeriod = odd_period_ns;
    if (has("other-vendor")) out->vendorID = 1;
}

void families(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties* out) {
    next_families(physical, count, out);
    if (out == nullptr) return;
    if (has("odd-clock")) out->timestampValidBits = odd_bits;
    if (has("no-timestamps")) out->timestampValidBits = 0;
    if (has("transfer-only")) out->queueFlags = VK_QUEUE_TRANSFER_BIT;
}

VkResult extensions(VkPhysicalDevice physical, const char* layer, uint32_t* count, VkExtensionProperties* out) {
    const VkResult result = next_extensions(physical, layer, count, out);
    for (VkExtensionProperties& each : std::span{out, out != nullptr ? *count : 0}) {
        const std::string_view name = each.extensionName;
        if ((has("no-calibration") && name.ends_with("calibrated_timestamps")) ||
            (has("no-host-reset") && name.ends_with("host_query_reset"))) {
            each.extensionName[0] = 'x';
        }
    }
    return result;
}

VkResult create_queries(VkDevice handle, const VkQueryPoolCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkQueryPool* out) {
    return has("no-queries") ? VK_ERROR_OUT_OF_DEVICE_MEMORY : NEXT(vkCreateQueryPool)(handle, info, allocator, out);
}

void write_timestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query) {
    ++timestamps;
    NEXT(vkCmdWriteTimestamp)(buffer, stage, pool, query);
}

void reset_queries(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count) {
    if (has("transfer-only")) std::puts("a queue that only transfers was told to reset queries");
    NEXT(vkCmdResetQueryPool)(buffer, pool, first, count);
}

VkResult results(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t bytes, void* out,
                 VkDeviceSize stride, VkQueryResultFlags flags) {
    const VkResult result = NEXT(vkGetQueryPoolResults)(handle, pool, first, count, bytes, out, stride, flags);
    auto* words = static_cast<uint64_t*>(out);
    for (size_t i = 0; i < count && has("odd-clock"); ++i) words[i * stride / 8] = odd_ticks(words[i * stride / 8]);
    if (has("garbage")) words[0] = UINT64_MAX;
    return result;
}

VkResult read_clocks(VkDevice handle, uint32_t count, const VkCalibratedTimestampInfoEXT* clocks, uint64_t* out,
                     uint64_t* deviation) {
    const VkResult result = NEXT(vkGetCalibratedTimestampsEXT)(handle, count, clocks, out, deviation);
    for (uint32_t i = 0; i < count && has("odd-clock"); ++i) {
        if (clocks[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT) out[i] = odd_ticks(out[i]);
    }
    return result;
}

VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t timeout) {
    const VkResult result = NEXT(vkWaitForFences)(handle, count, fences, all, timeout);
    return has("lost") && ++waits > 4 ? VK_ERROR_DEVICE_LOST : result;
}

/// Lavapipe has one queue. Any other is a second handle for it, with room for the loader's pointer.
void get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue* out) {
    static void* second = nullptr;
    NEXT(vkGetDeviceQueue)(handle, family, 0, &only_queue);
    *out = index == 0 ? only_queue : reinterpret_cast<VkQueue>(&second);
}

VkResult submit(VkQueue /*queue*/, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
    return NEXT(vkQueueSubmit)(only_queue, count, batches, fence);
}

PFN_vkVoidFunction or_hook(PFN_vkVoidFunction next, std::string_view name);

PFN_vkVoidFunction device_function(VkDevice handle, const char* name) {
    return or_hook(next_of_device(handle, name), name);
}

PFN_vkVoidFunction instance_function(VkInstance handle, const char* name) {
    return or_hook(handle != nullptr ? next_of_instance(handle, name) : nullptr, name);
}

PFN_vkVoidFunction or_hook(PFN_vkVoidFunction next, std::string_view name) {
    const auto hook = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
    const std::map<std::string_view, PFN_vkVoidFunction> hooks{
        {"vkGetInstanceProcAddr", hook(instance_function)},
        {"vkGetDeviceProcAddr", hook(device_function)},
        {"vkCreateInstance", hook(create_instance)},
        {"vkCreateDevice", hook(create_device)},
        {"vkDestroyDevice", hook(destroy_device)},
        {"vkGetPhysicalDeviceProperties", hook(properties)},
        {"vkGetPhysicalDeviceQueueFamilyProperties", hook(families)},
        {"vkEnumerateDeviceExtensionProperties", hook(extensions)},
        {"vkCreateQueryPool", hook(create_queries)},
        {"vkCmdWriteTimestamp", hook(write_timestamp)},
        {"vkCmdResetQueryPool", hook(reset_queries)},
        {"vkGetQueryPoolResults", hook(results)},
        {"vkGetCalibratedTimestampsEXT", hook(read_clocks)},
        {"vkGetDeviceQueue", hook(get_queue)},
        {"vkQueueSubmit", hook(submit)},
        {"vkWaitForFences", hook(wait_for_fences)},
    };
    return hooks.contains(name) ? hooks.at(name) : next;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* loader) {
    loader->pfnGetInstanceProcAddr = instance_function;
    loader->pfnGetDeviceProcAddr = device_function;
    loader->pfnGetPhysicalDeviceProcAddr = nullptr;
    return VK_SUCCESS;
}
