#include "cli/run/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "cli/attach/attach.hpp"
#include "cli/attach/probes.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/live/system/processes.hpp"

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
        if (!found.is_elf && file.peek(4) != "\xcf\xfa\xed\xfe") return found;
        // Linkers put the loader's path right after the program headers.
        found.has_loader = file.peek(4096).find("/ld-") != std::string_view::npos;

        constexpr size_t block = 1 << 20;
        constexpr size_t overlap = 32;
        std::string skipped(block - overlap, '\0');
        for (std::string_view bytes; !(bytes = file.peek(block)).empty(); file.read(skipped)) {
            const auto has = [bytes](std::string_view text) { return bytes.find(text) != std::string_view::npos; };
            // A static ggml is known by its assertion messages, which survive stripping.
            found.has_ggml_code |= has("GGML_ASSERT(");
            found.links_ggml |=
                has("libggml-base.so") || has("libggml.so") || has("libllama.so") || has("@rpath/libggml");
        }
    } catch (const Error&) {
        return {};
    }
    return found;
}

std::string name_of(const std::string& path) { return std::filesystem::path{path}.filename(); }

bool has_word(const EmptyRun& run, std::initializer_list<std::string_view> words) {
    return std::ranges::find_first_of(run.command, words) != run.command.end();
}

std::string explain_wrapper(const EmptyRun& run) {
    constexpr std::string_view remedy = "Put pertoken run directly before the engine, inside the wrapper";
    const std::string name = name_of(run.program);
    if (!run.unprobed_engine.empty()) {
        return fmt::format(
            "{} ran without the probe, because the wrapper that started it dropped LD_PRELOAD or the PERTOKEN "
            "variables. {}, or have the wrapper keep them.",
            run.unprobed_engine, remedy);
    }
    constexpr auto wrappers = std::to_array<std::string_view>(
        {"sudo", "doas", "su", "ssh", "docker", "podman", "systemd-run", "systemctl", "flatpak", "snap"});
    const bool clears = name == "env" && has_word(run, {"-i", "-", "--ignore-environment", "LD_PRELOAD"});
    if (!clears && std::ranges::find(wrappers, name) == wrappers.end()) return "";
    return fmt::format(
        "{} dropped the variables that attach the probes. {}, or give the engine the variables that pertoken env "
        "prints and watch it with pertoken top.",
        name, remedy);
}

std::string explain_ollama(const EmptyRun& run) {
    if (name_of(run.program) != "ollama") return "";
    if (has_word(run, {"serve", "start"})) return "Ollama ran no model. Send it a request while pertoken records.";
    return "This ollama command is only a client, and the model runs in Ollama's server. Stop the server, and start "
           "it with: pertoken run -- ollama serve";
}

std::string explain_build(const EmptyRun& run, const RunFiles& files) {
    std::vector<std::string> programs = files.programs(loaded_probe_suffix);
    programs.insert(programs.begin(), run.program);
    const auto has_built_in = [](const std::string& path) {
        const Executable each = inspect(path);
        return each.has_ggml_code && !each.links_ggml;
    };
    if (const auto found = std::ranges::find_if(programs, has_built_in); found != programs.end()) {
        return fmt::format(
            "{} has ggml linked in statically, where no probe can reach it. Use a build with shared libraries, such "
            "as llama.cpp's own releases or one made with cmake -DBUILD_SHARED_LIBS=ON.",
            name_of(*found));
    }
    const Executable first = inspect(run.program);
    if (first.is_elf && !first.has_loader) {
        return fmt::format(
            "{} is statically linked, so no probe can be loaded into it. Use a build with shared libraries "
            "(cmake -DBUILD_SHARED_LIBS=ON).",
            name_of(run.program));
    }
    if (!first.changes_user) return "";
    return fmt::format("{} changes user as it starts, so the loader ignores probes. Run pertoken as that user.",
                       name_of(run.program));
}

std::string explain_failure(const EmptyRun& run) {
    const int signal = WIFSIGNALED(run.status) ? WTERMSIG(run.status) : 0;
    if (run.status == 0 || signal == SIGINT || signal == SIGTERM || signal == SIGHUP) return "";
    return fmt::format(
        "{} {} before it ran a model. Its own messages, above, should say why. Mend that, and run it again.",
        name_of(run.program),
        signal != 0 ? fmt::format("was killed by a signal ({})", strsignal(signal))
                    : fmt::format("failed with exit code {}", WEXITSTATUS(run.status)));
}

std::string explain_silence(const EmptyRun& run, const RunFiles& files) {
    if (const auto idle = files.programs(no_model_ran_suffix); !idle.empty()) {
        return fmt::format("{} loaded ggml, but ended before it ran a model.", name_of(idle.front()));
    }
    if (const auto hidden = files.programs(no_hook_called_suffix); !hidden.empty()) {
        return fmt::format(
            "{} loaded ggml, but made no call to it that pertoken could see. Either it ran no model, or its build "
            "hides them (ggml is static inside another library, or is opened with RTLD_DEEPBIND). Then use one with "
            "plain shared libraries (cmake -DBUILD_SHARED_LIBS=ON).",
            name_of(hidden.front()));
    }
    std::vector<std::string_view> kinds;
    for (const Probe& probe : all_probes()) {
        if (std::filesystem::exists(library_folder() + "/pertoken/" + probe.file)) kinds.push_back(probe.attaches_to);
    }
    if (kinds.empty()) return "This installation has no probes. Build and install pertoken with them.";
    return fmt::format(
        "{} ran no engine that pertoken knows, and marked no steps of its own. pertoken attaches to programs that {}. "
        "An engine's author can add steps with <pertoken/pertoken.hpp>.{}",
        name_of(run.program), fmt::join(kinds, ", or "),
        platform::is_macos ? " An engine that was started through /bin/sh or /usr/bin/env has lost its probes." : "");
}

}  // namespace

std::string find_unprobed_engine(pid_t root) {
    for (const pid_t pid : family_of(root, list_processes())) {
        const std::string maps = read_process_file(pid, "maps");
        if (maps.find("/libggml") == std::string::npos) continue;
        const std::string variables = read_process_file(pid, "environ");
        const bool lacks_variables = !variables.empty() && variables.find("PERTOKEN_PRIVATE_RUN=") == std::string::npos;
        if (!lacks_variables && maps.find("/libpertoken-ggml") != std::string::npos) continue;
        std::error_code gone;
        return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), gone).filename();
    }
    return "";
}

std::vector<std::string> notes_on_system() {
    if (!platform::is_macos) return {};
    return {"This release of pertoken has not yet run on a Mac, so check its figures against the engine's own."};
}

std::string explain_empty_run(const EmptyRun& run, const RunFiles& files) {
    for (const auto explain : {explain_wrapper, explain_failure, explain_ollama}) {
        if (std::string cause = explain(run); !cause.empty()) return cause;
    }
    const std::string cause = explain_build(run, files);
    return cause.empty() ? explain_silence(run, files) : cause;
}

}  // namespace ptk
