// Which of a device's buffers each of ggml's is: the one that was made while ggml allocated it.
#pragma once

#include <cstdint>

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Says that the calling thread has made a device buffer, or with 0 that it is about to allocate.
void note_device_buffer(uint64_t handle);
void note_buffer_allocated(const Buffer* buffer);
void note_buffer_freed(const Buffer* buffer);

/// 0 if it is not known.
uint64_t device_buffer_of(const Buffer* buffer);

}  // namespace ptk::ggml
