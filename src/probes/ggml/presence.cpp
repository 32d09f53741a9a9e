// Leaves `pertoken run` what it needs to explain a run in which nothing was recorded.
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"
#include "ggml/symbols.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

const char* run_name() { return platform::environment("PERTOKEN_PRIVATE_RUN"); }

__attribute__((constructor)) void leave_link_to_program() {
    const KeepErrno kept;
    std::array<char, PATH_MAX> program{};
    std::array<char, PATH_MAX> link{};
    if (*run_name() != '\0' && platform::executable_path(program)) {
        std::snprintf(link.data(), link.size(), "%s/%s%s-%016llx%s", platform::segment_folder(), segment_prefix.data(),
                      run_name(), static_cast<unsigned long long>(hash_text(0, program.data())),
                      segment_program_suffix.data());
        // If it is there already, or cannot be made, there is nothing more to do.
        [[maybe_unused]] const int status = symlink(program.data(), link.data());
    }
}

bool engine_is_loaded() {
    const auto is_engine = [](dl_phdr_info* library, size_t, void*) -> int {
        const std::string_view path = library->dlpi_name;
        return path.find("/libggml") != std::string_view::npos || path.find("/libllama") != std::string_view::npos ||
               path.find("/libwhisper") != std::string_view::npos;
    };
    return dl_iterate_phdr(is_engine, nullptr) != 0;
}

__attribute__((destructor)) void explain_silence() {
    if (*run_name() == '\0' || has_recorded() || !engine_is_loaded()) return;
    std::array<char, 512> text{};
    std::snprintf(text.data(), text.size(),
                  hooks_were_called()
                      ? "%s loaded ggml, but ended before it ran a graph."
                      : "%s loaded ggml, but none of the probe's hooks was called. Either it ran no model, or this "
                        "build hides them (a static ggml inside a library, -Bsymbolic or RTLD_DEEPBIND): then use "
                        "one with plain shared libraries, such as conda-forge's.",
                  platform::program_name());
    pertoken_detail_note(text.data());
}

}  // namespace
}  // namespace ptk::ggml
