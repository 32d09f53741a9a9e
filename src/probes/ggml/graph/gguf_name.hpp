// Reads a model's name from the metadata at the start of a GGUF file.
#pragma once

#include <span>
#include <string_view>

#include "core/base/text.hpp"

namespace ptk::ggml {

inline constexpr std::string_view gguf_magic = "GGUF";

/// Adds `general.name` to `name`, or else the model's base name or architecture with its size. `start` is the file's
/// first bytes, and may be cut off anywhere. The keys that are wanted come before the vocabulary.
void read_gguf_name(std::string_view start, Text& name);

}  // namespace ptk::ggml
