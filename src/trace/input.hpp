// Opens any file that the command reads, telling formats apart by their content.
#pragma once

#include <string>

#include "trace/model.hpp"
#include "trace/progress.hpp"

namespace ptk {

struct InputOptions {
    /// In another tool's trace, the spans that are steps. Empty for the engines' own marks.
    std::string step_on;
    OnProgress on_progress;
};

enum class InputKind : uint8_t { recording, foreign_trace };

/// Throws Error if the file cannot be read, or is of no known format.
InputKind read_input(const std::string& path, const InputOptions& options, Sink& sink);

}  // namespace ptk
