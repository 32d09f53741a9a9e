// The least that runs a compute shader on the first Vulkan device.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

inline void check(VkResult result) {
    // A lost device is part of some tests, and the program carries on.
    if (result >= 0 || result == VK_ERROR_DEVICE_LOST) return;
    std::fprintf(stderr, "a Vulkan call returned %d\n", result);
    std::exit(1);
}

class Gpu {
public:
    static constexpr uint32_t groups = 16;
    static constexpr uint32_t bytes = groups * 64 * sizeof(uint32_t);

    struct Buffer {
        VkBuffer handle{};
        VkDeviceMemory memory{};
    };

    explicit Gpu(uint32_t version) {
        const VkApplicationInfo program{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = version};
        const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        // Layers that a program asks for lie below those from the environment.
        const std::array layers{std::getenv("FIRST_LAYER"), std::getenv("SECOND_LAYER")};
        const uint32_t layer_count = layers[0] == nullptr ? 0 : layers[1] == nullptr ? 1 : 2;
        const VkInstanceCreateInfo instance_info{
            VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &program, layer_count, layers.data(), 1, &extension};
        check(vkCreateInstance(&instance_info, nullptr, &instance));
        uint32_t count = 1;
        VkPhysicalDevice physical{};
        check(vkEnumeratePhysicalDevices(instance, &count, &physical));

        const float priority = 1;
        const VkDeviceQueueCreateInfo queue_info{
            VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        VkPhysicalDeviceSynchronization2Features second{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES,
                                                        nullptr, VK_TRUE};
        const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, &second, VK_TRUE};
        const VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                             version >= VK_API_VERSION_1_3 ? &timelines : nullptr, 0, 1, &queue_info};
        check(vkCreateDevice(physical, &device_info, nullptr, &device));
        vkGetDeviceQueue(device, 0, 0, &queue);

        const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                                VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
        check(vkCreateCommandPool(device, &pool_info, nullptr, &pool_));
        const VkFenceCreateInfo fence_info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        check(vkCreateFence(device, &fence_info, nullptr, &fence));
        words = make_buffer(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
        staging = make_buffer(0);
        check(vkMapMemory(device, words.memory, 0, bytes, 0, reinterpret_cast<void**>(&mapped_)));
        std::fill_n(mapped_, bytes / sizeof(uint32_t), 1);
    }
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu() {
        check(vkDeviceWaitIdle(device));
        uint32_t sum = 0;
        for (size_t i = 0; i < bytes / sizeof(uint32_t); ++i) sum = sum * 31 + mapped_[i];
        std::printf("result %08x\n", sum);
        vkDestroyCommandPool(device, pool_, nullptr);
        vkDestroyFence(device, fence, nullptr);
        vkDestroyPipeline(device, pipeline_, nullptr);
        vkDestroyPipelineLayout(device, layout_, nullptr);
        vkDestroyDescriptorPool(device, set_pool_, nullptr);
        vkDestroyDescriptorSetLayout(device, set_layout_, nullptr);
        destroy(words);
        destroy(staging);
        vkDestroyDevice(device, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    /// On lavapipe the one type of memory suits everything.
    Buffer make_buffer(VkBufferUsageFlags usage) const {
        Buffer buffer;
        usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
        const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, bytes, usage};
        check(vkCreateBuffer(device, &info, nullptr, &buffer.handle));
        VkMemoryRequirements needs{};
        vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
        const VkMemoryAllocateInfo memory{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, 0};
        check(vkAllocateMemory(device, &memory, nullptr, &buffer.memory));
        check(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
        return buffer;
    }
    void destroy(Buffer buffer) const {
        vkDestroyBuffer(device, buffer.handle, nullptr);
        vkFreeMemory(device, buffer.memory, nullptr);
    }

    /// `name` may be null.
    void make_pipeline(const char* name) {
        const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("work.spv");
        std::vector<uint32_t> code(std::filesystem::file_size(path) / sizeof(uint32_t));
        const size_t code_bytes = code.size() * sizeof(uint32_t);
        std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(code.data()), static_cast<long>(code_bytes));
        const VkShaderModuleCreateInfo module_info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code_bytes,
                                                   code.data()};
        VkShaderModule shader{};
        check(vkCreateShaderModule(device, &module_info, nullptr, &shader));
        make_set();
        const VkPushConstantRange rounds{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
        const VkPipelineLayoutCreateInfo layout_info{
            VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &rounds};
        check(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout_));
        const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                               .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr,
                                                         0, VK_SHADER_STAGE_COMPUTE_BIT, shader, "main"},
                                               .layout = layout_};
        check(vkCreateComputePipelines(device, nullptr, 1, &info, nullptr, &pipeline_));
        vkDestroyShaderModule(device, shader, nullptr);
        const VkDebugUtilsObjectNameInfoEXT naming{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                                   VK_OBJECT_TYPE_PIPELINE, reinterpret_cast<uint64_t>(pipeline_),
                                                   name};
        if (name != nullptr)
            check(function<PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT")(device, &naming));
    }

    VkCommandBuffer allocate(VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY) const {
        const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_, level,
                                               1};
        VkCommandBuffer buffer{};
        check(vkAllocateCommandBuffers(device, &info, &buffer));
        return buffer;
    }
    void free(VkCommandBuffer buffer) const { vkFreeCommandBuffers(device, pool_, 1, &buffer); }

    template <class Commands>
    static VkCommandBuffer record(VkCommandBuffer buffer, VkCommandBufferUsageFlags usage, Commands commands) {
        const VkCommandBufferInheritanceInfo inherited{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
        const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage, &inherited};
        check(vkBeginCommandBuffer(buffer, &info));
        commands(buffer);
        check(vkEndCommandBuffer(buffer));
        return buffer;
    }

    static void barrier(VkCommandBuffer buffer) {
        constexpr VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
        constexpr VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, any, any};
        vkCmdPipelineBarrier(buffer, all, all, 0, 1, &memory, 0, nullptr, 0, nullptr);
    }

    /// A dispatch and a barrier. `label` may be null.
    void work(VkCommandBuffer buffer, const char* label, uint32_t rounds = 10) const {
        vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
        vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
        vkCmdPushConstants(buffer, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof rounds, &rounds);
        if (label != nullptr) begin_label(buffer, label);
        vkCmdDispatch(buffer, groups, 1, 1);
        if (label != nullptr) end_label(buffer);
        barrier(buffer);
    }

    static VkDebugUtilsLabelEXT label_info(const char* name) {
        return {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, name};
    }
    void begin_label(VkCommandBuffer buffer, const char* name) const {
        const VkDebugUtilsLabelEXT info = label_info(name);
        function<PFN_vkCmdBeginDebugUtilsLabelEXT>("vkCmdBeginDebugUtilsLabelEXT")(buffer, &info);
    }
    void end_label(VkCommandBuffer buffer) const {
        function<PFN_vkCmdEndDebugUtilsLabelEXT>("vkCmdEndDebugUtilsLabelEXT")(buffer);
    }

    void submit(VkCommandBuffer buffer, VkFence signalled) const {
        const VkSubmitInfo info{
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
        check(vkQueueSubmit(queue, 1, &info, signalled));
    }
    void wait() const {
        check(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
        check(vkResetFences(device, 1, &fence));
    }
    void run(VkCommandBuffer buffer) const {
        submit(buffer, fence);
        wait();
    }

    template <class Function>
    Function function(const char* name) const {
        return reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
    }

    VkInstance instance{};
    VkDevice device{};
    VkQueue queue{};
    VkFence fence{};
    Buffer words;
    Buffer staging;

private:
    void make_set() {
        constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        const VkDescriptorSetLayoutBinding binding{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT};
        const VkDescriptorSetLayoutCreateInfo layout{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                                                     &binding};
        check(vkCreateDescriptorSetLayout(device, &layout, nullptr, &set_layout_));
        const VkDescriptorPoolSize size{type, 1};
        const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
        check(vkCreateDescriptorPool(device, &pool, nullptr, &set_pool_));
        const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, set_pool_, 1,
                                              &set_layout_};
        check(vkAllocateDescriptorSets(device, &set, &set_));
        const VkDescriptorBufferInfo range{words.handle, 0, bytes};
        const VkWriteDescriptorSet write{
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set_, 0, 0, 1, type, nullptr, &range};
        vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    }

    VkCommandPool pool_{};
    VkDescriptorSetLayout set_layout_{};
    VkDescriptorPool set_pool_{};
    VkDescriptorSet set_{};
    VkPipelineLayout layout_{};
    VkPipeline pipeline_{};
    uint32_t* mapped_ = nullptr;
};
