#include "cli/attach/attach.hpp"

#include <fmt/core.h>

#include <array>
#include <climits>
#include <filesystem>

#include "cli/attach/probes.hpp"
#include "core/platform/platform.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// Adds to a colon-separated list, after what the user has there, and once only.
void append(Variables& variables, const char* name, const std::string& item) {
    const std::string list = variables.contains(name) ? variables[name] : platform::environment(name);
    const bool has_it = (':' + list + ':').find(':' + item + ':') != std::string::npos;
    variables[name] = has_it ? list : list.empty() ? item : list + ':' + item;
}

bool is_taken(const Probe& probe) {
    const std::filesystem::path present = platform::environment(probe.variable);
    return probe.loading == Loading::injected && !present.empty() && present.filename() != probe.file;
}

void attach(Variables& variables, const Probe& probe, const std::string& path) {
    switch (probe.loading) {
        case Loading::preloaded:
            append(variables, probe.variable, path);
            // A program built with AddressSanitizer would otherwise refuse to start behind a preloaded library.
            return append(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
        case Loading::listed:
            // Two copies of a layer, as under a run within a run, would record everything twice.
            if (const std::string layers = platform::environment(probe.variable);
                layers.find(std::string{'/'} + probe.file) != std::string::npos) {
                variables[probe.variable] = layers;
                return;
            }
            return append(variables, probe.variable, path);
        case Loading::python_path: {
            const std::string list = platform::environment(probe.variable);
            variables[probe.variable] = list.empty()                           ? path
                                        : (list + ':').starts_with(path + ':') ? list
                                                                               : path + ':' + list;
            return;
        }
        case Loading::injected:
            if (!is_taken(probe)) variables[probe.variable] = path;
            return;
        case Loading::vulkan_layer:
            // VK_LAYER_PATH replaces the loader's whole search, so setting it would hide the user's layers. Where the
            // user has set it, the loader ignores the other.
            append(variables, *platform::environment("VK_LAYER_PATH") != '\0' ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
                   path);
            // Loaders before 1.3.207, as on Ubuntu 22.04, know no VK_ADD_LAYER_PATH. They look for this folder's name
            // under each of these.
            if (*platform::environment("XDG_DATA_DIRS") == '\0')
                variables["XDG_DATA_DIRS"] = "/usr/local/share:/usr/share";
            append(variables, "XDG_DATA_DIRS", path.substr(0, path.rfind("/vulkan/")));
            return append(variables, probe.variable, "VK_LAYER_PERTOKEN_timing");
    }
}

}  // namespace

std::string library_folder() {
    std::array<char, PATH_MAX> path{};
    if (!platform::executable_path(path)) throw Error("cannot find where pertoken is installed: is /proc mounted?");
    return (std::filesystem::path{path.data()}.parent_path() / PERTOKEN_BIN_TO_LIB).lexically_normal();
}

bool can_be_listed(const std::string& folder) { return folder.find_first_of(" :$") == std::string::npos; }

Variables attach_variables(const std::string& libraries) {
    Variables variables{{"PERTOKEN", "1"}};
    for (const Probe& probe : all_probes()) {
        const std::string path = libraries + "/pertoken/" + probe.file;
        if (std::filesystem::exists(path)) attach(variables, probe, path);
    }
    return variables;
}

std::vector<std::string> attach_conflicts() {
    std::vector<std::string> conflicts;
    for (const Probe& probe : all_probes()) {
        if (!is_taken(probe)) continue;
        conflicts.push_back(fmt::format(
            "{} names another tool, which pertoken left in place, so {} are not recorded. Unset it to record them.",
            probe.variable, probe.records));
    }
    return conflicts;
}

}  // namespace ptk
