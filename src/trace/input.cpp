#include "trace/input.hpp"

#include <fmt/core.h>

#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/foreign/foreign.hpp"
#include "trace/recording/reader.hpp"

namespace ptk {

InputKind read_input(const std::string& path, const InputOptions& options, Sink& sink) {
    File file = File::open_to_read(path);
    if (is_recording(file)) {
        read_recording(file, sink, options.on_progress);
        return InputKind::recording;
    }
    if (looks_foreign(file)) {
        read_foreign(file, options.step_on, sink, options.on_progress);
        return InputKind::foreign_trace;
    }
    if (file.peek(1).empty()) throw Error(fmt::format("{} is empty", path));
    throw Error(fmt::format(
        "{} is not a pertoken recording or a JSON trace: it begins like neither, at byte 0. Make a recording "
        "with: pertoken run -- PROGRAM",
        path));
}

}  // namespace ptk
