// Steps for a program that marks none: each eval is one, with the reads that follow it.
#pragma once

#include <cstdint>

namespace ptk::mlx {

void begin_eval_step();
/// The calling thread's, or 0.
uint64_t eval_step();
/// After any of MLX's calls: the step ends here unless another call comes.
void pause_eval_step();

/// Counts an eval or a read against the current step. Once that has had many, it records who made the call.
void note_wait(const void* return_address);

/// In a forked child.
void forget_eval_step();

}  // namespace ptk::mlx
