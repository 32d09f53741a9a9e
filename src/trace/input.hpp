// Opens any file that the command reads, telling formats apart by their content.
#pragma once

#include <string>

#include "trace/model.hpp"

namespace ptk {

struct InputOptions {};

/// Throws Error if the file cannot be read, or is of no known format.
void read_input(const std::string& path, const InputOptions& options, Sink& sink);

}  // namespace ptk
