// Makes an op of each command buffer, from the times that Metal gives it.
#pragma once

#include "metal/messages.hpp"

namespace ptk::metal {

/// Call it just before the buffer is committed. It adds a completed handler, and so encodes nothing.
void time_buffer(Object buffer);

/// In a forked child.
void forget_buffers();

}  // namespace ptk::metal
