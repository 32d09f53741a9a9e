// What a physical device can do for timing, and what the layer must ask for when the device is created.
#pragma once

#include "vulkan/device.hpp"
#include "vulkan/instance.hpp"

namespace ptk::vulkan {

/// Fills in the device's name, tick period, queue families and memory types.
void describe(Device& device, const Instance& instance, VkPhysicalDevice physical);

/// The program's request for a device, with calibration added and, for a queue that only transfers, the host's reset
/// of queries. The program's own structures are never written to.
class DeviceRequest {
public:
    DeviceRequest(const Device& device, const Instance& instance, VkPhysicalDevice physical,
                  const VkDeviceCreateInfo& given);

    const VkDeviceCreateInfo& info() const { return info_; }
    /// Tells the device, once it has its functions, what was turned on.
    void apply(Device& device) const;

private:
    void ask_for_calibration(const Instance& instance, VkPhysicalDevice physical,
                             std::span<const VkExtensionProperties> offered);
    void ask_for_host_reset(const Device& device, std::span<const VkExtensionProperties> offered);

    VkDeviceCreateInfo info_;
    Extensions extensions_;
    VkPhysicalDeviceHostQueryResetFeatures reset_feature_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES};
    const char* calibration_call_ = nullptr;
    bool resets_on_host_ = false;
};

}  // namespace ptk::vulkan
