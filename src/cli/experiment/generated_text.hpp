#pragma once

#include <string>

#include "analysis/tune/llama_command.hpp"

namespace ptk {

/// The words that the model wrote, out of all that the command printed.
Words generated_words(const LlamaCommand& command, std::string output);

}  // namespace ptk
