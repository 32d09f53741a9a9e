// The names of CUDA's devices, and a queue for each of their streams.
#pragma once

#include "cuda/activity.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::cuda {

/// Any thread may call these.
void name_device(uint32_t device, const char* model);
pertoken_queue queue_of(const Work& work);

}  // namespace ptk::cuda
