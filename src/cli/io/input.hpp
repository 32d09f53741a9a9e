// How verbs read their input.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/options/arguments.hpp"
#include "output/html/page.hpp"
#include "trace/input/input.hpp"

namespace ptk {

/// The positional arguments of a verb that reads one run.
Option input_option(std::vector<std::string>& paths);

/// read_input(), with a line of progress on a terminal.
void read_with_progress(std::span<const std::string> paths, InputOptions options, Sink& sink);

/// What a page says of its input. A page gets passed on, so this has the files' names without their folders.
PageSource page_source(std::span<const std::string> paths, const InputOptions& options);

}  // namespace ptk
