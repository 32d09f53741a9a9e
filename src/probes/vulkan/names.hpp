// What a command is called, and what it works on.
#pragma once

#include "vulkan/recording.hpp"

namespace ptk::vulkan {

/// The innermost debug label that is open in a buffer.
struct Label {
    const char* text = nullptr;
    int32_t layer = -1;
};
Label label_of(const CommandBuffer& buffer);
void close_label(CommandBuffer& buffer);

/// The pipeline's name. One that was given none has one made from its code.
Shader pipeline_of(Device& device, VkPipeline pipeline);

/// The op of ggml's graph that a dispatch with the buffer's descriptor set is.
GraphOp graph_op_of(Device& device, const CommandBuffer& buffer);

/// Whether it is in the host's memory, or can only be copied to and from.
bool is_host_buffer(Device& device, VkBuffer buffer);

}  // namespace ptk::vulkan
