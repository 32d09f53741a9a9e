// The names of compute pipelines.
#include <cstdio>
#include <pertoken/pertoken.hpp>

#include "vulkan/names.hpp"

namespace ptk::vulkan {
namespace {

uint64_t hash_bytes(uint64_t hash, const void* bytes, size_t count) {
    return hash_text(hash, {static_cast<const char*>(bytes), count});
}

void set_name(Shader& shader, const char* name) {
    std::snprintf(shader.name.data(), shader.name.size(), "%s", name);
    shader.named = true;
}

VkResult create_module(VkDevice handle, const VkShaderModuleCreateInfo* info, const VkAllocationCallbacks* allocator,
                       VkShaderModule* out) {
    Device& device = device_of(handle);
    const VkResult result = device.next.CreateShaderModule(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    const Shader module{.code_hash = hash_bytes(0, info->pCode, info->codeSize)};
    const Locked lock{device.mutex};
    device.modules.set(key_of(*out), module);
    return result;
}

/// Until the pipeline is given a name, it has its module's, its entry point's, or one that is the same in every run.
Shader shader_for(const Locked& /*lock*/, const Device& device, const VkPipelineShaderStageCreateInfo& stage) {
    Shader shader{};
    if (const Shader* module = device.modules.find(key_of(stage.module))) {
        shader = *module;
    } else if (const auto* code =
                   find_in_chain<VkShaderModuleCreateInfo>(stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO)) {
        shader.code_hash = hash_bytes(0, code->pCode, code->codeSize);
    }
    if (!shader.named && stage.pName != nullptr && std::strcmp(stage.pName, "main") != 0) set_name(shader, stage.pName);
    if (shader.named) return shader;
    if (const VkSpecializationInfo* constants = stage.pSpecializationInfo) {
        shader.code_hash = hash_bytes(shader.code_hash, constants->pData, constants->dataSize);
    }
    std::snprintf(shader.name.data(), shader.name.size(), "pipeline %08x", static_cast<uint32_t>(shader.code_hash));
    return shader;
}

VkResult create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                          VkPipeline* out) {
    Device& device = device_of(handle);
    if (PERTOKEN_ON()) activate(device);
    pertoken::Span span{PERTOKEN_SITE(alloc, "create pipeline")};
    const VkResult result = device.next.CreateComputePipelines(handle, cache, count, infos, allocator, out);
    span.end();
    // Whatever the result, those that failed are null and the others exist.
    const Locked lock{device.mutex};
    for (uint32_t i = 0; i < count; ++i) device.pipelines.set(key_of(out[i]), shader_for(lock, device, infos[i].stage));
    return result;
}

VkResult name_object(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT* info) {
    Device& device = device_of(handle);
    const bool is_pipeline = info->objectType == VK_OBJECT_TYPE_PIPELINE;
    if ((is_pipeline || info->objectType == VK_OBJECT_TYPE_SHADER_MODULE) && info->pObjectName != nullptr &&
        *info->pObjectName != '\0') {
        const Locked lock{device.mutex};
        if (Shader* shader = (is_pipeline ? device.pipelines : device.modules).find(info->objectHandle)) {
            set_name(*shader, info->pObjectName);
        }
    }
    const auto next = device.next.SetDebugUtilsObjectNameEXT;
    return next != nullptr ? next(handle, info) : VK_SUCCESS;
}

void bind_pipeline(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipeline pipeline) {
    Device& device = device_of(handle);
    if (CommandBuffer* buffer = point == VK_PIPELINE_BIND_POINT_COMPUTE ? watched_buffer(device, handle) : nullptr) {
        buffer->pipeline = pipeline;
    }
    device.next.CmdBindPipeline(handle, point, pipeline);
}

}  // namespace

Shader pipeline_of(Device& device, VkPipeline pipeline) {
    const Locked lock{device.mutex};
    const Shader* shader = device.pipelines.find(key_of(pipeline));
    return shader != nullptr ? *shader : Shader{{"dispatch"}};
}

PFN_vkVoidFunction pipeline_hook(const char* name) {
    return find_hook(
        name, {PERTOKEN_HOOK(CreateShaderModule, create_module),
               PERTOKEN_HOOK(DestroyShaderModule, forget<&Calls::DestroyShaderModule, &Device::modules>),
               PERTOKEN_HOOK(CreateComputePipelines, create_pipelines),
               PERTOKEN_HOOK(DestroyPipeline, forget<&Calls::DestroyPipeline, &Device::pipelines>),
               PERTOKEN_HOOK(SetDebugUtilsObjectNameEXT, name_object), PERTOKEN_HOOK(CmdBindPipeline, bind_pipeline)});
}

}  // namespace ptk::vulkan
