// Finds the file of the model that a graph runs, for its name.
#pragma once

#include "core/base/text.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Adds the name of the model that `weight` belongs to. Its file is the one that the weight is mapped from, or else the
/// first GGUF file on the command line. With neither, it adds nothing.
void add_model_name(const Tensor& weight, Text& name);

}  // namespace ptk::ggml
