#include "cli/io/input.hpp"

#include "cli/io/printing.hpp"
#include "cli/io/progress.hpp"

namespace ptk {

void read_with_progress(const std::string& path, InputOptions options, Sink& sink) {
    std::optional<ProgressLine> line{path};
    options.on_progress = [&](std::string_view stage, std::optional<double> share) { line->update(stage, share); };
    const InputKind kind = read_input(path, options, sink);
    line.reset();
    if (kind == InputKind::recording && !options.step_on.empty()) {
        complain(path + " is a recording, and keeps the steps that it was made with. Give --step-on to pertoken run");
    }
}

std::string report_command(const std::string& path, const InputOptions& options) {
    const std::string steps = options.step_on.empty() ? "" : " --step-on " + shell_word(options.step_on);
    return "pertoken report " + shell_word(path) + steps;
}

}  // namespace ptk
