// The names of CUDA's devices, and a queue for each of their streams.
#pragma once

#include "cuda/activity.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::cuda {

/// Any thread may call these.
void describe_device(uint32_t device, const char* model, uint64_t bytes_per_second);
pertoken_queue queue_of(const Work& work);

}  // namespace ptk::cuda
