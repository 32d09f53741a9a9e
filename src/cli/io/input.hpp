// How verbs read their input.
#pragma once

#include <string>

#include "trace/input.hpp"

namespace ptk {

/// read_input(), with a line of progress on a terminal.
void read_with_progress(const std::string& path, InputOptions options, Sink& sink);

/// The `pertoken report` command that reads `path` in the same way, quoted for a shell.
std::string report_command(const std::string& path, const InputOptions& options);

}  // namespace ptk
