// What the layer keeps for a VkInstance.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/base/vec.hpp"
#include "vulkan/calls.hpp"

namespace ptk::vulkan {

struct Instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next;
    // These are looked up when the instance is created. A later look-up may return the top layer's function instead.
    PFN_vkDestroyInstance destroy;
    PFN_vkEnumeratePhysicalDevices list_devices;
    PFN_vkEnumerateDeviceExtensionProperties list_extensions;
    PFN_vkGetPhysicalDeviceProperties properties;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties families;
    PFN_vkGetPhysicalDeviceMemoryProperties memory;
    bool is_ggml;
};

/// From an instance or one of its physical devices.
Instance& instance_of(const void* handle);

/// The extensions that a program asks for, and those that the layer adds.
class Extensions {
public:
    Extensions(const char* const* names, uint32_t count) : names_(names, count) {}
    Extensions(const Extensions&) = delete;
    Extensions& operator=(const Extensions&) = delete;
    ~Extensions() { own_.release(); }

    bool has(const char* name) const {
        return std::ranges::any_of(names_, [name](const char* each) { return std::strcmp(each, name) == 0; });
    }
    /// False if memory ran out.
    bool add(const char* name) {
        if (has(name)) return true;
        const bool copied = !own_.empty();
        if (!own_.resize(names_.size() + 1)) return false;
        if (!copied) std::ranges::copy(names_, own_.begin());
        own_.back() = name;
        names_ = own_.span();
        return true;
    }
    template <class CreateInfo>
    void put_in(CreateInfo& info) const {
        info.enabledExtensionCount = static_cast<uint32_t>(names_.size());
        info.ppEnabledExtensionNames = names_.data();
    }

private:
    std::span<const char* const> names_;
    Vec<const char*> own_;
};

}  // namespace ptk::vulkan
