#include "cli/run/diagnosis.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "cli/attach/attach.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"

namespace ptk {
namespace {

struct Executable {
    bool is_elf = false;
    bool has_loader = false;
    bool has_ggml_code = false;
    bool links_ggml = false;
    bool changes_user = false;
};

Executable inspect(const std::string& path) {
    Executable found;
    try {
        File file = File::open_to_read(path);
        struct stat status {};
        found.changes_user = fstat(file.descriptor(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
        found.is_elf = file.peek(4) == "\177ELF";
        if (!found.is_elf) return found;
        // Linkers put the loader's path right after the program headers.
        found.has_loader = file.peek(4096).find("/ld-") != std::string_view::npos;

        constexpr size_t block = 1 << 20;
        constexpr size_t overlap = 32;
        std::string skipped(block - overlap, '\0');
        for (std::string_view bytes; !(bytes = file.peek(block)).empty(); file.read(skipped)) {
            const auto has = [bytes](std::string_view text) { return bytes.find(text) != std::string_view::npos; };
            // A static ggml is known by its assertion messages, which survive stripping.
            found.has_ggml_code |= has("GGML_ASSERT(");
            found.links_ggml |= has("libggml-base.so") || has("libggml.so") || has("libllama.so");
        }
    } catch (const Error&) {
        return {};
    }
    return found;
}

std::string name_of(const std::string& path) { return std::filesystem::path{path}.filename(); }

}  // namespace

std::string explain_empty_run(const std::string& program, const std::vector<std::string>& probed_programs) {
    const Executable first = inspect(program);
    const auto built_in = [](const Executable& each) { return each.has_ggml_code && !each.links_ggml; };
    const auto other = std::find_if(probed_programs.begin(), probed_programs.end(),
                                    [&](const std::string& path) { return built_in(inspect(path)); });
    if (built_in(first) || other != probed_programs.end()) {
        return fmt::format(
            "{} has ggml linked in statically, where no probe can reach it. Use a build with shared libraries "
            "(cmake -DBUILD_SHARED_LIBS=ON), such as conda-forge's llama.cpp.",
            name_of(built_in(first) ? program : *other));
    }
    if (first.is_elf && !first.has_loader) {
        return fmt::format(
            "{} is statically linked, so no probe can be loaded into it. Use a build with shared libraries "
            "(cmake -DBUILD_SHARED_LIBS=ON), or instrument it with <pertoken/pertoken.hpp>.",
            name_of(program));
    }
    if (first.changes_user) {
        return fmt::format("{} changes user as it starts, so the loader ignores probes. Run pertoken as that user.",
                           name_of(program));
    }
    if (!attach_variables(library_folder()).contains("LD_PRELOAD")) {
        return fmt::format("The ggml probe is missing from {}/pertoken. Build and install pertoken with its probes.",
                           library_folder());
    }
    return fmt::format(
        "{} ran no engine that pertoken knows, and marked no steps of its own. pertoken attaches to programs that "
        "load ggml as a shared library (llama.cpp, llama-cpp-python, whisper.cpp) and keep LD_PRELOAD, and to those "
        "that use Vulkan, OpenCL, CUDA or NVTX; instrument "
        "others with <pertoken/pertoken.hpp>.",
        name_of(program));
}

}  // namespace ptk
