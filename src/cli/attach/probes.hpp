// The probes that the command knows. A new engine is a folder under src/probes and a row in probes.cpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ptk {

#ifdef __APPLE__
#define PERTOKEN_LIBRARY_SUFFIX ".dylib"
inline constexpr const char* preload_variable = "DYLD_INSERT_LIBRARIES";
#else
#define PERTOKEN_LIBRARY_SUFFIX ".so"
inline constexpr const char* preload_variable = "LD_PRELOAD";
#endif

/// How a program comes to load a probe.
enum class Loading : uint8_t {
    preloaded,     ///< the loader's list, preload_variable
    listed,        ///< a list of layers, which must name it only once
    python_path,   ///< `file` is a folder with a sitecustomize.py, which must come before the user's
    injected,      ///< a variable with room for one tool only
    vulkan_layer,  ///< `file` is a folder of manifests, and `variable` lists layers by name
};

struct Probe {
    /// In the installation's folder of probes. A probe that was not built is left out.
    const char* file;
    Loading loading;
    const char* variable;
    /// The programs that it attaches to, as the end of "programs that ...".
    std::string_view attaches_to;
    /// What is missing from a report without it.
    std::string_view records;
};

std::span<const Probe> all_probes();

}  // namespace ptk
