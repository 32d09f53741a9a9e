#include "vulkan/capabilities.hpp"

#include <cstdio>

namespace ptk::vulkan {
namespace {

/// The EXT and KHR extensions have the same structures, and older headers define only EXT's.
struct Calibration {
    const char* extension;
    const char* list_domains;
    const char* read_clocks;
};
constexpr std::array calibrations{
    Calibration{"VK_EXT_calibrated_timestamps", "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
                "vkGetCalibratedTimestampsEXT"},
    Calibration{"VK_KHR_calibrated_timestamps", "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
                "vkGetCalibratedTimestampsKHR"},
};

/// The items of a Vulkan call that is made twice, first for the count and then for the items. The caller releases them.
template <class T, class List>
Vec<T> listed(List list) {
    Vec<T> items;
    uint32_t count = 0;
    list(&count, nullptr);
    if (count == 0 || !items.resize(count)) return items;
    list(&count, items.data());
    items.truncate(count);
    return items;
}

bool offers(std::span<const VkExtensionProperties> offered, const char* name) {
    return std::ranges::any_of(offered,
                               [name](const auto& each) { return std::strcmp(each.extensionName, name) == 0; });
}

/// How many devices before this one have its name.
uint32_t earlier_namesakes(const Instance& instance, VkPhysicalDevice physical, const char* name) {
    auto all = listed<VkPhysicalDevice>([&](auto... out) { instance.list_devices(instance.handle, out...); });
    uint32_t namesakes = 0;
    for (VkPhysicalDevice other : all) {
        if (other == physical) break;
        VkPhysicalDeviceProperties properties{};
        instance.properties(other, &properties);
        namesakes += std::strcmp(properties.deviceName, name) == 0;
    }
    all.release();
    return namesakes;
}

}  // namespace

void describe(Device& device, const Instance& instance, VkPhysicalDevice physical) {
    VkPhysicalDeviceProperties properties{};
    instance.properties(physical, &properties);
    const uint32_t namesakes = earlier_namesakes(instance, physical, properties.deviceName);
    std::snprintf(device.name.data(), device.name.size(), namesakes != 0 ? "%s #%u" : "%s", properties.deviceName,
                  namesakes + 1);
    device.ns_per_tick = properties.limits.timestampPeriod;
    // Lavapipe's vkGetQueryPoolResults waits until the device is idle, whatever its flags say.
    device.reads_wait = properties.vendorID == VK_VENDOR_ID_MESA;

    auto families = listed<VkQueueFamilyProperties>([&](auto... out) { instance.families(physical, out...); });
    for (const VkQueueFamilyProperties& family : families) {
        const Family known{device.ns_per_tick > 0 ? std::min(family.timestampValidBits, 64U) : 0,
                           (family.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) != 0};
        if (!device.families.push(known)) break;
    }
    families.release();

    VkPhysicalDeviceMemoryProperties memory{};
    instance.memory(physical, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
        const bool on_device = (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
        device.host_memory_types |= on_device ? 0 : 1U << type;
    }
}

DeviceRequest::DeviceRequest(const Device& device, const Instance& instance, VkPhysicalDevice physical,
                             const VkDeviceCreateInfo& given)
    : info_(given), extensions_(given.ppEnabledExtensionNames, given.enabledExtensionCount) {
    auto offered =
        listed<VkExtensionProperties>([&](auto... out) { instance.list_extensions(physical, nullptr, out...); });
    ask_for_calibration(instance, physical, offered.span());
    ask_for_host_reset(device, offered.span());
    offered.release();
    extensions_.put_in(info_);
}

void DeviceRequest::ask_for_calibration(const Instance& instance, VkPhysicalDevice physical,
                                        std::span<const VkExtensionProperties> offered) {
    for (const Calibration& each : calibrations) {
        const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT>(
            offers(offered, each.extension) ? instance.next(instance.handle, each.list_domains) : nullptr);
        if (list == nullptr) continue;
        auto domains = listed<VkTimeDomainEXT>([&](auto... out) { list(physical, out...); });
        const bool has_both = std::ranges::count(domains, VK_TIME_DOMAIN_DEVICE_EXT) != 0 &&
                              std::ranges::count(domains, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT) != 0;
        domains.release();
        if (has_both && extensions_.add(each.extension)) calibration_call_ = each.read_clocks;
        return;
    }
}

void DeviceRequest::ask_for_host_reset(const Device& device, std::span<const VkExtensionProperties> offered) {
    const auto* all = find_in_chain<VkPhysicalDeviceVulkan12Features>(
        info_.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    const auto* one = find_in_chain<VkPhysicalDeviceHostQueryResetFeatures>(info_.pNext, reset_feature_.sType);
    // A pNext chain may set this feature only once, so if the program sets it, its choice is kept.
    if (all != nullptr || one != nullptr) {
        resets_on_host_ = (all != nullptr ? all->hostQueryReset : one->hostQueryReset) != VK_FALSE;
        return;
    }
    const bool needed = std::ranges::any_of(
        std::span{info_.pQueueCreateInfos, info_.queueCreateInfoCount}, [&](const VkDeviceQueueCreateInfo& queue) {
            const uint32_t family = queue.queueFamilyIndex;
            return family < device.families.size() && !device.families[family].resets_queries;
        });
    constexpr const char* extension = VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME;
    if (!needed || !offers(offered, extension) || !extensions_.add(extension)) return;
    reset_feature_.hostQueryReset = VK_TRUE;
    reset_feature_.pNext = const_cast<void*>(info_.pNext);
    info_.pNext = &reset_feature_;
    resets_on_host_ = true;
}

void DeviceRequest::apply(Device& device) const {
    Calls& next = device.next;
    if (resets_on_host_) {
        const bool by_extension = extensions_.has(VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME);
        device.host_reset = by_extension ? next.ResetQueryPoolEXT : next.ResetQueryPool;
    }
    if (calibration_call_ == nullptr) return;
    next.GetCalibratedTimestampsEXT =
        reinterpret_cast<PFN_vkGetCalibratedTimestampsEXT>(device.next_function(device.handle, calibration_call_));
    device.calibrates = next.GetCalibratedTimestampsEXT != nullptr;
}

}  // namespace ptk::vulkan
