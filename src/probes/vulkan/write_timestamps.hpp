// The two timestamps around a command.
#pragma once

#include "vulkan/recording.hpp"

namespace ptk::vulkan {

/// Whether the buffer's next op is to be timed, in which case it has a pair of queries that are reset. If not, the op
/// is counted as untimed.
bool prepare_stamps(Device& device, CommandBuffer& buffer);

/// Call these around the op's command, after prepare_stamps() has returned true.
void stamp_begin(const Device& device, CommandBuffer& buffer, const TimedOp& op);
void stamp_end(const Device& device, const CommandBuffer& buffer);

}  // namespace ptk::vulkan
