// Counts the tokens that a program emits, and times their sampling. sampling.cpp has the hooks for that too.
#pragma once

#include <cstdint>

namespace ptk::ggml {

/// Whether the program has made a sampler, fetched an output or warmed a model up, as a benchmark never does.
bool engine_samples();
void note_engine_samples();

/// How many of llama.cpp's samplers the program has made.
uint64_t samplers_made();
inline bool uses_samplers() { return samplers_made() != 0; }

}  // namespace ptk::ggml
