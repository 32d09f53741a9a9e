// The functions of the next layer or the driver, and the hooks that stand in front of them.
#pragma once

#include <vulkan/vk_layer.h>
#include <vulkan/vulkan_core.h>

#include <array>
#include <span>

namespace ptk::vulkan {

// A function and its alias from an extension each have a place, since a program may be entitled to only one of them.
// clang-format off
#define PERTOKEN_VULKAN_CALLS(X) \
    X(DestroyDevice) X(GetDeviceQueue) X(GetDeviceQueue2) \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults) X(ResetQueryPool) X(ResetQueryPoolEXT) \
    X(CmdResetQueryPool) X(CmdWriteTimestamp) X(GetCalibratedTimestampsEXT) \
    X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers) \
    X(BeginCommandBuffer) X(EndCommandBuffer) X(ResetCommandBuffer) X(CmdExecuteCommands) \
    X(CmdBindPipeline) X(CmdDispatch) X(CmdDispatchBase) X(CmdDispatchBaseKHR) X(CmdDispatchIndirect) \
    X(CmdCopyBuffer) X(CmdCopyBuffer2) X(CmdCopyBuffer2KHR) X(CmdCopyImage) X(CmdCopyImage2) X(CmdCopyImage2KHR) \
    X(CmdCopyBufferToImage) X(CmdCopyBufferToImage2) X(CmdCopyBufferToImage2KHR) \
    X(CmdCopyImageToBuffer) X(CmdCopyImageToBuffer2) X(CmdCopyImageToBuffer2KHR) \
    X(CmdFillBuffer) X(CmdUpdateBuffer) X(CmdClearColorImage) \
    X(CmdPipelineBarrier) X(CmdPipelineBarrier2) X(CmdPipelineBarrier2KHR) \
    X(CmdWaitEvents) X(CmdWaitEvents2) X(CmdWaitEvents2KHR) \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline) \
    X(AllocateMemory) X(FreeMemory) X(CreateBuffer) X(DestroyBuffer) \
    X(BindBufferMemory) X(BindBufferMemory2) X(BindBufferMemory2KHR) \
    X(AllocateDescriptorSets) X(DestroyDescriptorPool) X(UpdateDescriptorSets) X(CmdBindDescriptorSets) \
    X(QueueSubmit) X(QueueSubmit2) X(QueueSubmit2KHR) X(QueueWaitIdle) X(DeviceWaitIdle) \
    X(WaitForFences) X(GetFenceStatus) X(GetEventStatus) X(WaitSemaphores) X(WaitSemaphoresKHR) \
    X(GetSemaphoreCounterValue) X(GetSemaphoreCounterValueKHR)

// These come with an instance extension, and some loaders and layers give them out only for the instance.
#define PERTOKEN_VULKAN_DEBUG_CALLS(X) \
    X(SetDebugUtilsObjectNameEXT) X(CmdBeginDebugUtilsLabelEXT) X(CmdEndDebugUtilsLabelEXT) \
    X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT)
// clang-format on

struct Calls {
#define PERTOKEN_MEMBER(name) PFN_vk##name name;
    PERTOKEN_VULKAN_CALLS(PERTOKEN_MEMBER)
    PERTOKEN_VULKAN_DEBUG_CALLS(PERTOKEN_MEMBER)
#undef PERTOKEN_MEMBER
};

struct Hook {
    const char* name;
    PFN_vkVoidFunction function;
};

/// The cast checks the hook's signature, and gives a template its parameter types.
#define PERTOKEN_HOOK(name, ...) \
    (::ptk::vulkan::Hook{"vk" #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##name>(__VA_ARGS__))})
/// For a template whose first parameter is the member of Calls to pass the call on to.
#define PERTOKEN_HOOK_AS(name, hook) PERTOKEN_HOOK(name, hook<&::ptk::vulkan::Calls::name>)

/// Each looks in one file's hooks, and returns null if `name` is not among them.
PFN_vkVoidFunction device_hook(const char* name);
PFN_vkVoidFunction buffer_hook(const char* name);
PFN_vkVoidFunction command_hook(const char* name);
PFN_vkVoidFunction label_hook(const char* name);
PFN_vkVoidFunction pipeline_hook(const char* name);
PFN_vkVoidFunction memory_hook(const char* name);
PFN_vkVoidFunction binding_hook(const char* name);
PFN_vkVoidFunction submit_hook(const char* name);
PFN_vkVoidFunction wait_hook(const char* name);

PFN_vkVoidFunction find_hook(const char* name, std::initializer_list<Hook> hooks);

/// The first structure of `type` in a pNext chain, or null.
template <class T>
const T* find_in_chain(const void* chain, VkStructureType type) {
    const auto* link = static_cast<const VkBaseInStructure*>(chain);
    while (link != nullptr && link->sType != type) link = link->pNext;
    return reinterpret_cast<const T*>(link);
}

/// Takes this layer's link off the loader's list in a create info's chain. Null if there is none.
template <class LoaderInfo>
auto take_link(const void* chain, VkStructureType type) {
    const auto* info = find_in_chain<LoaderInfo>(chain, type);
    while (info != nullptr && info->function != VK_LAYER_LINK_INFO) info = find_in_chain<LoaderInfo>(info->pNext, type);
    auto* link = info != nullptr ? info->u.pLayerInfo : nullptr;
    if (link != nullptr) const_cast<LoaderInfo*>(info)->u.pLayerInfo = link->pNext;
    return link;
}

}  // namespace ptk::vulkan
