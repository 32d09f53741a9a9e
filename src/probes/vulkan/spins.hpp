#pragma once

#include "runtime/devices/spin.hpp"

namespace ptk::vulkan {

/// The calling thread's polls of fences, semaphores and events.
inline constinit thread_local Spin spin;

}  // namespace ptk::vulkan
