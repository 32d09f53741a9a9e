#include "cli/attach.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include "core/platform.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// Adds to a colon-separated list, after what the user has there, and once only.
void append(Variables& variables, const char* name, const std::string& item) {
    const std::string list = platform::environment(name);
    const bool has_it = (':' + list + ':').find(':' + item + ':') != std::string::npos;
    variables[name] = has_it ? list : list.empty() ? item : list + ':' + item;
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
    return variables;
}

}  // namespace ptk
