#include "cli/io/input.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/io/printing.hpp"
#include "cli/io/progress.hpp"
#include "trace/error.hpp"

namespace ptk {

Option input_option(std::vector<std::string>& paths) {
    return {.names = "file",
            .value_name = "FILE",
            .help =
                "A .ptk recording or another tool's trace; the files, folder or archive of a run's ranks; or - for "
                "standard input",
            .take = [&paths](const std::string& path) { paths.push_back(path); },
            .required = true,
            .many = true};
}

void read_with_progress(std::span<const std::string> paths, InputOptions options, Sink& sink) {
    if (std::ranges::count(paths, "-") != 0 && isatty(STDIN_FILENO) == 1) {
        throw Error("- reads standard input, which is a terminal. Pipe a file in, or give its name");
    }
    std::optional<ProgressLine> line{paths.front()};
    options.on_progress = [&](std::string_view stage, std::optional<double> share) { line->update(stage, share); };
    const InputKind kind = read_input(paths, options, sink);
    line.reset();
    if (kind == InputKind::recording && !options.step_on.empty()) {
        complain(paths.front() +
                 " is a recording, and keeps the steps that it was made with. Give --step-on to pertoken run");
    }
}

PageSource page_source(std::span<const std::string> paths, const InputOptions& options) {
    PageSource source{paths.front() == "-" ? "standard input" : name_without_folders(paths.front()), "pertoken report"};
    if (paths.size() > 1) source.name += fmt::format(" and {} more", paths.size() - 1);
    for (const std::string& path : paths) source.command += ' ' + shell_word(name_without_folders(path));
    if (!options.step_on.empty()) source.command += " --step-on " + shell_word(options.step_on);
    return source;
}

}  // namespace ptk
