#include "cli/attach/attach.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include "core/platform/platform.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// Adds to a colon-separated list, after what the user has there, and once only.
void append(Variables& variables, const char* name, const std::string& item) {
    const std::string list = platform::environment(name);
    const bool has_it = (':' + list + ':').find(':' + item + ':') != std::string::npos;
    variables[name] = has_it ? list : list.empty() ? item : list + ':' + item;
}

/// A probe that is loaded through a variable with room for one tool only.
struct Injection {
    const char* variable;
    const char* file;
    const char* records;
};
constexpr std::array injections{
    Injection{"CUDA_INJECTION64_PATH", "libpertoken-cuda.so", "CUDA's kernels, copies and calls"},
    Injection{"NVTX_INJECTION64_PATH", "libpertoken-nvtx.so", "NVTX ranges"},
};

bool is_taken(const Injection& injection) {
    const std::filesystem::path present = platform::environment(injection.variable);
    return !present.empty() && present.filename() != injection.file;
}

void attach_opencl_and_cuda(Variables& variables, const std::string& probes) {
    // Two copies of the layer, as under a run within a run, would record every command twice.
    const std::string layer = "/libpertoken-opencl.so";
    if (const std::string layers = platform::environment("OPENCL_LAYERS"); layers.find(layer) != std::string::npos) {
        variables["OPENCL_LAYERS"] = layers;
    } else if (std::filesystem::exists(probes + layer)) {
        append(variables, "OPENCL_LAYERS", probes + layer);
    }
    for (const Injection& injection : injections) {
        const std::string probe = probes + '/' + injection.file;
        if (!is_taken(injection) && std::filesystem::exists(probe)) variables[injection.variable] = probe;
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
    if (const std::string probe = libraries + "/pertoken/libpertoken-ggml.so"; std::filesystem::exists(probe)) {
        append(variables, "LD_PRELOAD", probe);
        // A program built with AddressSanitizer would otherwise refuse to start behind a preloaded library.
        append(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    attach_opencl_and_cuda(variables, libraries + "/pertoken");
    if (const std::string manifests = libraries + "/pertoken/vulkan"; std::filesystem::exists(manifests)) {
        // VK_LAYER_PATH replaces the loader's whole search, so setting it would hide the user's layers. Where the user
        // has set it, the loader ignores the other.
        append(variables, *platform::environment("VK_LAYER_PATH") != '\0' ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
               manifests);
        append(variables, "VK_INSTANCE_LAYERS", "VK_LAYER_PERTOKEN_timing");
    }
    return variables;
}

std::vector<std::string> attach_conflicts() {
    std::vector<std::string> conflicts;
    for (const Injection& injection : injections) {
        if (!is_taken(injection)) continue;
        conflicts.push_back(std::string{injection.variable} + " names another tool, which pertoken left in place, so " +
                            injection.records + " are not recorded. Unset it to record them.");
    }
    return conflicts;
}

}  // namespace ptk
