// Opens whatever the command is given to read, telling formats apart by their content.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "trace/input/progress.hpp"
#include "trace/model.hpp"

namespace ptk {

struct InputOptions {
    /// In another tool's trace, the spans that are steps. Empty for the engines' own marks.
    std::string step_on;
    OnProgress on_progress;
};

enum class InputKind : uint8_t { recording, foreign_trace };

/// Reads one run: a recording, or a trace for each of its ranks. A path may be a file, an archive, a folder, or "-" for
/// standard input. Other files in an archive or a folder are left out, with a note. Throws Error.
InputKind read_input(std::span<const std::string> paths, const InputOptions& options, Sink& sink);

inline InputKind read_input(const std::string& path, const InputOptions& options, Sink& sink) {
    return read_input({&path, 1}, options, sink);
}

/// The paths, with each folder replaced by the files under it. Throws Error.
std::vector<std::string> files_of(std::span<const std::string> paths);

/// Whether the file begins like one that read_input() reads.
bool may_be_input(const std::string& path);

}  // namespace ptk
