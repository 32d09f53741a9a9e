// Records the experts that each layer chooses, when PERTOKEN_EXPERTS=1 asks for them.
#pragma once

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

bool wants_experts();

/// Call it as the node begins: the choice is in memory that later nodes reuse.
void note_experts(const Tensor& node);

}  // namespace ptk::ggml
