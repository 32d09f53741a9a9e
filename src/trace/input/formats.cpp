#include "trace/input/formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "trace/recording/reader.hpp"

namespace ptk {
namespace {

bool begins_like_json(std::string_view head) {
    constexpr auto starts =
        std::to_array<std::string_view>({"{", "[", " ", "\t", "\r", "\n", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"});
    return std::ranges::any_of(starts, [&](std::string_view start) { return head.starts_with(start); });
}

/// Both of these formats are a list in protobuf's field 1, whose tag is also JSON's line feed.
bool begins_like_protobuf_list(std::string_view head) {
    const auto is_binary = [](unsigned char c) { return c != 0 && c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
    const size_t text_begins = head.find_first_not_of(" \t\r\n");
    const bool has_json_start = head.find("[{", text_begins) == text_begins || head.find("{\"") == text_begins;
    return head.starts_with('\n') && !has_json_start && std::ranges::any_of(head.substr(0, 64), is_binary);
}

}  // namespace

InputFormat format_of(InputStream& file) {
    if (is_recording(file)) return InputFormat::recording;
    const std::string_view head = file.peek(256);
    const auto has = [head](std::string_view text) { return head.find(text) != std::string_view::npos; };
    if (head.starts_with("SQLite format 3")) return InputFormat::sqlite;
    if (head.starts_with("NVIDIA Tegra Profiler Report")) return InputFormat::nsight_report;
    if (begins_like_protobuf_list(head)) {
        return has("/host:") || has("/device:") || has("Task Environment") ? InputFormat::xplane
                                                                           : InputFormat::perfetto;
    }
    if (!begins_like_json(head)) return InputFormat::unknown;
    const bool is_first_key = head.find("\"rocprofiler-sdk-tool\"") == head.find('"') && has("\"");
    return is_first_key ? InputFormat::rocprof_json : InputFormat::json;
}

std::string refusal_of(InputFormat format, const std::string& path) {
    constexpr std::string_view use_torch = "Profile with torch.profiler, whose traces it reads on ROCm too";
    switch (format) {
        case InputFormat::nsight_report:
            return path +
                   " is an Nsight Systems report (.nsys-rep), which only Nsight can read. Convert it with: "
                   "nsys export --type sqlite FILE";
        case InputFormat::rocprof_json:
            return fmt::format("{} is rocprofv3's JSON, which pertoken does not read. {}", path, use_torch);
        case InputFormat::rocprof_database:
            return fmt::format("{} is rocprofv3's database, which pertoken does not read. {}", path, use_torch);
        case InputFormat::xplane:
            return path +
                   " is an XPlane profile of JAX or TensorFlow, which pertoken does not read. Give it the "
                   ".trace.json.gz that JAX writes in the same folder";
        case InputFormat::perfetto:
            return path +
                   " is a trace in Perfetto's protobuf format, which pertoken writes but does not read. "
                   "Convert it with Perfetto's: traceconv json FILE trace.json";
        default:
            return path +
                   " is not a pertoken recording or a JSON trace, nor an Nsight export or an archive: it begins like "
                   "none, at byte 0. Make a recording with: pertoken run -- PROGRAM";
    }
}

}  // namespace ptk
