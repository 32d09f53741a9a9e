// What a preloaded probe knows of the program around it.
#pragma once

#include <span>
#include <string_view>

namespace ptk::probe {

/// Its command line, for finding its model and its mode. Nothing of it may be recorded.
std::span<const char* const> program_arguments();

/// Whether it has loaded a library whose file name begins with `prefix`.
bool has_library(std::string_view prefix);

/// Under `pertoken run`, leaves a link to its executable, by which the command explains an empty report.
/// core/segment/layout.hpp has the suffixes.
void leave_link_to_program(std::string_view suffix);

}  // namespace ptk::probe
