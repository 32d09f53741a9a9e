// The environment that attaches pertoken's probes to a program.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ptk {

using Variables = std::map<std::string, std::string>;

/// The folder of the library and, under pertoken/, the probes. It is found from where this executable is.
std::string library_folder();

/// Whether the loaders' lists of paths can name files in this folder: they have no way to quote a space or a colon.
bool can_be_listed(const std::string& folder);

/// What to set, given what is set already, for the probes that were built into `libraries`.
Variables attach_variables(const std::string& libraries);

/// How to start an engine so that `top`, `record` and `serve` can see it.
inline constexpr const char* how_to_attach =
    "Start the engine under pertoken run, or with the variables that pertoken env prints: env $(pertoken env) PROGRAM";

/// A sentence for each probe that attach_variables() leaves out because another tool has its place.
std::vector<std::string> attach_conflicts();

}  // namespace ptk
