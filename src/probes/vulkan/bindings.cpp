// The buffer ranges in ggml's descriptor sets, which tell its probe what a dispatch is. Other programs get none of
// these hooks. Sets are followed in every step, since ggml leaves one alone when it already holds what is needed.
#include <algorithm>

#include "vulkan/names.hpp"

namespace ptk::vulkan {
namespace {

VkResult allocate_sets(VkDevice handle, const VkDescriptorSetAllocateInfo* info, VkDescriptorSet* out) {
    Device& device = device_of(handle);
    const VkResult result = device.next.AllocateDescriptorSets(handle, info, out);
    const Locked lock{device.mutex};
    for (VkDescriptorSet set : std::span{out, result == VK_SUCCESS ? info->descriptorSetCount : 0}) {
        device.sets.set(key_of(set), {info->descriptorPool});
    }
    return result;
}

void destroy_set_pool(VkDevice handle, VkDescriptorPool pool, const VkAllocationCallbacks* allocator) {
    Device& device = device_of(handle);
    {
        const Locked lock{device.mutex};
        device.sets.erase_if([pool](const DescriptorSet& set) { return set.pool == pool; });
    }
    device.next.DestroyDescriptorPool(handle, pool, allocator);
}

/// ggml gives all of a dispatch's buffers in one write.
void note_write(DescriptorSet& set, const VkWriteDescriptorSet& write) {
    if (write.descriptorType != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER || write.dstBinding != 0) return;
    set.count = std::min<uint32_t>(write.descriptorCount, max_bound_ranges);
    for (uint32_t i = 0; i < set.count; ++i) {
        const VkDescriptorBufferInfo& range = write.pBufferInfo[i];
        set.ranges[i] = {key_of(range.buffer), range.offset, range.range};
    }
}

void update_sets(VkDevice handle, uint32_t write_count, const VkWriteDescriptorSet* writes, uint32_t copy_count,
                 const VkCopyDescriptorSet* copies) {
    Device& device = device_of(handle);
    device.next.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
    const Locked lock{device.mutex};
    for (const VkWriteDescriptorSet& write : std::span{writes, write_count}) {
        if (DescriptorSet* set = device.sets.find(key_of(write.dstSet))) note_write(*set, write);
    }
}

void bind_sets(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipelineLayout layout, uint32_t first,
               uint32_t count, const VkDescriptorSet* sets, uint32_t offset_count, const uint32_t* offsets) {
    Device& device = device_of(handle);
    if (CommandBuffer* buffer = first == 0 && count != 0 ? watched_buffer(device, handle) : nullptr) {
        buffer->set = sets[0];
    }
    device.next.CmdBindDescriptorSets(handle, point, layout, first, count, sets, offset_count, offsets);
}

}  // namespace

GraphOp graph_op_of(Device& device, const CommandBuffer& buffer) {
    if (device.graphs == nullptr) return {};
    DescriptorSet set{};
    {
        const Locked lock{device.mutex};
        if (const DescriptorSet* known = device.sets.find(key_of(buffer.set))) set = *known;
    }
    return device.graphs->next_dispatch({set.ranges.data(), set.count});
}

PFN_vkVoidFunction binding_hook(const char* name) {
    return find_hook(
        name,
        {PERTOKEN_HOOK(AllocateDescriptorSets, allocate_sets), PERTOKEN_HOOK(DestroyDescriptorPool, destroy_set_pool),
         PERTOKEN_HOOK(UpdateDescriptorSets, update_sets), PERTOKEN_HOOK(CmdBindDescriptorSets, bind_sets)});
}

}  // namespace ptk::vulkan
