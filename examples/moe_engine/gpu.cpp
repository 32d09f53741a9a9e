#include "gpu.hpp"

#include <attend.spv.h>
#include <glu.spv.h>
#include <matvec.spv.h>
#include <norm.spv.h>
#include <rope.spv.h>
#include <scores.spv.h>

#include <algorithm>
#include <stdexcept>

namespace moe {
namespace {

constexpr uint32_t bindings = 3;

/// Vulkan's two calls for a list.
template <class Item, class Call, class... Leading>
std::vector<Item> list(Call call, Leading... leading) {
    uint32_t count = 0;
    call(leading..., &count, nullptr);
    std::vector<Item> items(count);
    call(leading..., &count, items.data());
    return items;
}

bool can_calibrate(VkInstance instance, VkPhysicalDevice physical) {
    const auto extensions = list<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr);
    const auto is_it = [](const VkExtensionProperties& extension) {
        return std::string_view{extension.extensionName} == VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    };
    if (std::ranges::none_of(extensions, is_it)) return false;
    const auto get_domains = reinterpret_cast<PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT>(
        vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"));
    const auto domains = list<VkTimeDomainEXT>(get_domains, physical);
    return std::ranges::count(domains, VK_TIME_DOMAIN_DEVICE_EXT) != 0 &&
           std::ranges::count(domains, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT) != 0;
}

}  // namespace

void check(VkResult result, const char* what) {
    if (result != VK_SUCCESS) throw std::runtime_error(what + (" failed with VkResult " + std::to_string(result)));
}

Gpu::Gpu() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    check(vkCreateInstance(&instance, nullptr, &instance_), "finding a Vulkan driver");
    create_device(choose_device());
    create_pipelines();
}

Gpu::~Gpu() {
    for (VkPipeline pipeline : pipelines) vkDestroyPipeline(device, pipeline, nullptr);
    vkDestroyPipelineLayout(device, pipeline_layout, nullptr);
    vkDestroyDescriptorPool(device, descriptor_pool_, nullptr);
    vkDestroyDescriptorSetLayout(device, set_layout_, nullptr);
    vkDestroyFence(device, fence, nullptr);
    vkDestroyCommandPool(device, command_pool, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance_, nullptr);
}

uint32_t Gpu::choose_device() {
    for (VkPhysicalDevice each : list<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance_)) {
        const auto families = list<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, each);
        for (uint32_t family = 0; family < families.size(); ++family) {
            valid_bits_ = families[family].timestampValidBits;
            if ((families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0 || valid_bits_ == 0) continue;
            VkPhysicalDeviceProperties properties;
            vkGetPhysicalDeviceProperties(each, &properties);
            physical = each;
            name = properties.deviceName;
            ns_per_tick_ = properties.limits.timestampPeriod;
            return family;
        }
    }
    throw std::runtime_error("no Vulkan device can compute and write timestamps");
}

void Gpu::create_device(uint32_t family) {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
    const char* extension = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    const bool calibrates = can_calibrate(instance_, physical);
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = calibrates ? 1U : 0U,
                                  .ppEnabledExtensionNames = &extension};
    check(vkCreateDevice(physical, &info, nullptr, &device), "vkCreateDevice");
    vkGetDeviceQueue(device, family, 0, &queue);
    if (calibrates) {
        calibrate_ = reinterpret_cast<PFN_vkGetCalibratedTimestampsEXT>(
            vkGetDeviceProcAddr(device, "vkGetCalibratedTimestampsEXT"));
    }
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    check(vkCreateCommandPool(device, &pool, nullptr, &command_pool), "vkCreateCommandPool");
    const VkFenceCreateInfo unsignalled{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(vkCreateFence(device, &unsignalled, nullptr, &fence), "vkCreateFence");
}

void Gpu::create_pipelines() {
    std::array<VkDescriptorSetLayoutBinding, bindings> slots{};
    for (uint32_t i = 0; i < bindings; ++i) {
        slots[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    }
    const VkDescriptorSetLayoutCreateInfo set_layout{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                     .bindingCount = bindings,
                                                     .pBindings = slots.data()};
    check(vkCreateDescriptorSetLayout(device, &set_layout, nullptr, &set_layout_), "vkCreateDescriptorSetLayout");
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, bindings};
    const VkDescriptorPoolCreateInfo pool{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
    check(vkCreateDescriptorPool(device, &pool, nullptr, &descriptor_pool_), "vkCreateDescriptorPool");
    const VkDescriptorSetAllocateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                          .descriptorPool = descriptor_pool_,
                                          .descriptorSetCount = 1,
                                          .pSetLayouts = &set_layout_};
    check(vkAllocateDescriptorSets(device, &set, &descriptors), "vkAllocateDescriptorSets");
    const VkPushConstantRange arguments{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Arguments)};
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .setLayoutCount = 1,
                                            .pSetLayouts = &set_layout_,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &arguments};
    check(vkCreatePipelineLayout(device, &layout, nullptr, &pipeline_layout), "vkCreatePipelineLayout");

    using Code = std::span<const uint32_t>;
    for (const Code code : std::array<Code, 6>{attend_spv, glu_spv, matvec_spv, norm_spv, rope_spv, scores_spv}) {
        const VkShaderModuleCreateInfo source{
            .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size_bytes(), .pCode = code.data()};
        VkShaderModule shader = VK_NULL_HANDLE;
        check(vkCreateShaderModule(device, &source, nullptr, &shader), "vkCreateShaderModule");
        const VkComputePipelineCreateInfo pipeline{
            .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
            .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                      .module = shader,
                      .pName = "main"},
            .layout = pipeline_layout};
        check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, nullptr, &pipelines.emplace_back()),
              "vkCreateComputePipelines");
        vkDestroyShaderModule(device, shader, nullptr);
    }
}

void Gpu::bind(uint32_t binding, VkBuffer buffer) const {
    const VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = descriptors,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &whole};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
}

void Gpu::describe_clock(pertoken::BufferTimes& times) const {
    times.ns_per_tick = ns_per_tick_;
    times.valid_bits = valid_bits_;
    constexpr VkStructureType type = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT;
    const std::array<VkCalibratedTimestampInfoEXT, 2> clocks{
        {{type, nullptr, VK_TIME_DOMAIN_DEVICE_EXT}, {type, nullptr, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT}}};
    std::array<uint64_t, 2> readings{};
    uint64_t deviation = 0;
    if (calibrate_ == nullptr || calibrate_(device, 2, clocks.data(), readings.data(), &deviation) != VK_SUCCESS)
        return;
    times.calibration_ticks = readings[0];
    times.calibration_ns = static_cast<int64_t>(readings[1]);
}

Buffer::Buffer(const Gpu& gpu, size_t bytes) : device_(gpu.device), bytes_(bytes) {
    pertoken::count(pertoken::Count::cold_allocs);
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    check(vkCreateBuffer(device_, &info, nullptr, &buffer_), "vkCreateBuffer");
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer_, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &memory);
    // Vulkan promises that there is such a type.
    constexpr VkMemoryPropertyFlags shared = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 || (memory.memoryTypes[type].propertyFlags & shared) != shared)
        ++type;
    const VkMemoryAllocateInfo allocation{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    check(vkAllocateMemory(device_, &allocation, nullptr, &memory_), "vkAllocateMemory");
    check(vkBindBufferMemory(device_, buffer_, memory_, 0), "vkBindBufferMemory");
    check(vkMapMemory(device_, memory_, 0, VK_WHOLE_SIZE, 0, &mapped_), "vkMapMemory");
}

Buffer::~Buffer() {
    vkDestroyBuffer(device_, buffer_, nullptr);
    vkFreeMemory(device_, memory_, nullptr);
}

}  // namespace moe
