#include "trace/input.hpp"

#include <fmt/core.h>

#include "trace/error.hpp"
#include "trace/foreign/foreign.hpp"
#include "trace/input_stream.hpp"
#include "trace/recording/reader.hpp"

namespace ptk {
namespace {

InputKind read_file(InputStream& file, const InputOptions& options, Sink& sink) {
    if (is_recording(file)) {
        read_recording(file, sink, options.on_progress);
        return InputKind::recording;
    }
    if (looks_foreign(file)) {
        read_foreign(file, options.step_on, sink, options.on_progress);
        return InputKind::foreign_trace;
    }
    throw Error(fmt::format(
        "{} is not a pertoken recording or a JSON trace: it begins like neither, at byte 0. Make a recording "
        "with: pertoken run -- PROGRAM",
        file.path()));
}

}  // namespace

InputKind read_input(const std::string& path, const InputOptions& options, Sink& sink) {
    InputStream input{path};
    if (!input.next_file() || input.peek(1).empty()) throw Error(fmt::format("{} is empty", path));
    const InputKind kind = read_file(input, options, sink);
    if (input.next_file()) {
        throw Error(fmt::format("{} holds more than one file. Unpack it, and give one of them", path));
    }
    return kind;
}

}  // namespace ptk
