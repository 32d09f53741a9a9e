// Each primitive's time on its stream's thread.
//
// An eval walks its graph on the calling thread. For each primitive it queues some tasks, and then detaches the array
// from the graph, which is when the probe can read the primitive's name. The tasks time themselves, and whichever
// thread finishes with an eval last records all its ops.
#pragma once

#include <cstdint>

#include "mlx/engine_abi.hpp"

namespace ptk::mlx {

/// Around the calling thread's outermost eval. Beginning also ends one that an exception left.
void begin_launching();
void end_launching();

/// These do nothing outside an eval whose ops are timed. The first replaces `task` by one that times it.
void on_task_queued(uint32_t stream, StdFunction& task);
void on_primitive_launched(const Array& array);

/// In a forked child.
void forget_launches();

}  // namespace ptk::mlx
