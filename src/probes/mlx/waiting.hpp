// The time that the program has spent inside MLX's calls, which the Python module leaves out of its own.
#pragma once

#include <cstdint>

#include "runtime/probe_api/eval_bridge.hpp"
#include "runtime/probe_api/private_call.hpp"

namespace ptk::mlx {

extern __attribute__((visibility("default"))) EvalBridge eval_bridge PTK_PRIVATE_SYMBOL(pertoken_private_eval_bridge);

/// Around a thread's outermost call. Where the calls of several threads overlap, the total is an estimate.
void begin_waiting();
void end_waiting();

}  // namespace ptk::mlx
