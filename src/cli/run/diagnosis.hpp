// Why a run recorded nothing, and what the user can do about it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/run/run_files.hpp"

namespace ptk {

/// The name of a process at or below `root` that has loaded an engine without the probe or its variables, or "".
std::string find_unprobed_engine(pid_t root);

struct EmptyRun {
    std::string program;  ///< its path
    std::vector<std::string> command;
    int status = 0;               ///< from waitpid
    std::string unprobed_engine;  ///< if find_unprobed_engine() found one while it ran
};

/// What a recording on this system must say.
std::vector<std::string> notes_on_system();

std::string explain_empty_run(const EmptyRun& run, const RunFiles& files);

}  // namespace ptk
