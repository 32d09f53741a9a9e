// Just enough Vulkan: one compute queue, mapped buffers, and kernels that all see the same three of those.
#pragma once

#include <vulkan/vulkan.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <pertoken/pertoken.hpp>
#include <span>
#include <string>
#include <vector>

namespace moe {

/// Throws unless `result` is a success.
void check(VkResult result, const char* what);

enum class Kernel : uint8_t { attend, glu, matvec, norm, rope, scores };

/// kernels/common.glsl has the same.
struct Arguments {
    static constexpr uint32_t none = UINT32_MAX;

    uint32_t from = 0;
    uint32_t to = 0;
    uint32_t size = 0;
    uint32_t a = none;
    uint32_t b = none;
    uint32_t c = none;
    float scale = 1;
};

class Gpu {
public:
    /// Takes the first device that can compute and write timestamps.
    Gpu();
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu();

    /// Command buffers that were recorded before must be recorded again.
    void bind(uint32_t binding, VkBuffer buffer) const;
    /// Fills in what pertoken needs to know of the device's clock.
    void describe_clock(pertoken::BufferTimes& times) const;

    std::string name;
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    VkQueue queue = VK_NULL_HANDLE;
    VkCommandPool command_pool = VK_NULL_HANDLE;
    VkFence fence = VK_NULL_HANDLE;
    VkPipelineLayout pipeline_layout = VK_NULL_HANDLE;
    VkDescriptorSet descriptors = VK_NULL_HANDLE;
    std::vector<VkPipeline> pipelines;  ///< by Kernel

private:
    uint32_t choose_device();
    void create_device(uint32_t family);
    void create_pipelines();

    VkInstance instance_ = VK_NULL_HANDLE;
    VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
    VkDescriptorPool descriptor_pool_ = VK_NULL_HANDLE;
    PFN_vkGetCalibratedTimestampsEXT calibrate_ = nullptr;
    double ns_per_tick_ = 0;
    uint32_t valid_bits_ = 0;
};

/// Memory that the host and the device both see.
class Buffer {
public:
    Buffer(const Gpu& gpu, size_t bytes);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    VkBuffer handle() const { return buffer_; }
    template <class T = std::byte>
    std::span<T> as() const {
        return {static_cast<T*>(mapped_), bytes_ / sizeof(T)};
    }

private:
    VkDevice device_;
    VkBuffer buffer_ = VK_NULL_HANDLE;
    VkDeviceMemory memory_ = VK_NULL_HANDLE;
    void* mapped_ = nullptr;
    size_t bytes_;
};

}  // namespace moe
