// Cold allocations, and each step's peak of memory in use.
#pragma once

namespace ptk::mlx {

/// Starts to watch MLX's allocator. Call it once.
void watch_allocator();

/// Raises the current step's peak to what is in use now.
void note_memory_in_use();

}  // namespace ptk::mlx
