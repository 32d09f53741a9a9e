#include "common/program.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"

namespace ptk::probe {
namespace {

constinit std::span<const char* const> arguments;

// The loader passes a constructor the arguments of main.
__attribute__((constructor)) void on_load(int count, char** values) {
    if (count > 0 && values != nullptr) arguments = {values, static_cast<size_t>(count)};
    leave_link_to_program(loaded_probe_suffix);
}

}  // namespace

std::span<const char* const> program_arguments() { return arguments; }

void leave_link_to_program(std::string_view suffix) {
    const KeepErrno kept;
    const char* run = platform::environment("PERTOKEN_PRIVATE_RUN");
    std::array<char, PATH_MAX> program{};
    std::array<char, PATH_MAX> link{};
    if (*run == '\0' || !platform::executable_path(program)) return;
    std::snprintf(link.data(), link.size(), "%s/%s%s-%016llx%.*s", platform::segment_folder(), segment_prefix.data(),
                  run, static_cast<unsigned long long>(hash_text(0, program.data())), static_cast<int>(suffix.size()),
                  suffix.data());
    // If it is there already, or cannot be made, there is nothing more to do.
    [[maybe_unused]] const int status = symlink(program.data(), link.data());
}

}  // namespace ptk::probe
