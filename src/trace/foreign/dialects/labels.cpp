#include "trace/foreign/dialects/labels.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string>
#include <utility>

#include "core/devices/cuda_names.hpp"

namespace ptk::foreign {
namespace {

using Category = std::pair<std::string_view, Kind>;

/// These are common words that any trace may use as a category. They have a special meaning only with this exact case,
/// which is how ONNX Runtime and old Kineto spell them.
constexpr auto exact_categories = std::to_array<Category>({
    {"Runtime", Kind::call},
    {"Api", Kind::call},
    {"Node", Kind::node},
    {"Operator", Kind::framework_op},
    {"Session", Kind::annotation},
});

constexpr auto categories = std::to_array<Category>({
    {"kernel", Kind::kernel},
    {"gpu_op", Kind::kernel},
    {"gpu_memcpy", Kind::copy},
    {"memcpy", Kind::copy},
    {"gpu_memset", Kind::fill},
    {"memset", Kind::fill},
    {"gpu_user_annotation", Kind::device_annotation},
    {"cpu_op", Kind::framework_op},
    {"user_annotation", Kind::annotation},
    {"python_function", Kind::python_function},
    {"mtia_ccp_events", Kind::unsupported},
    // These repeat other events.
    {"cuda_sync", Kind::ignored},
    {"cuda_event", Kind::ignored},
    {"cuda_profiler_range", Kind::ignored},
});

std::string lower_case(std::string_view text) {
    std::string lower{text};
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

void describe_call(std::string_view name, Label& label) {
    const CallMeaning meaning = meaning_of_call(name);
    label.site.line = meaning.line;
    label.allocates = meaning.allocates;
    label.launches = meaning.launches;
    label.launches_graph = meaning.launches && has_any(name, {"graph"});
    label.captures = static_cast<int8_t>(has_any(name, {"begincapture"}) ? 1 : has_any(name, {"endcapture"}) ? -1 : 0);
}

/// The 7 of `/model/layers.7/attn`, `h.7.mlp` or `/blocks.7/`.
int32_t layer_in(std::string_view node) {
    for (const std::string_view key : {"layers.", "layer.", "blocks.", "block.", "/h.", ".h."}) {
        const size_t at = node.find(key);
        if (at == std::string_view::npos) continue;
        int32_t layer = -1;
        std::from_chars(node.data() + at + key.size(), node.data() + node.size(), layer);
        if (layer >= 0) return layer;
    }
    return -1;
}

void describe_node(const JsonEvent& event, Label& label) {
    constexpr std::string_view suffix = "_kernel_time";
    Site& site = label.site;
    if (event.name.ends_with("_fence_before") || event.name.ends_with("_fence_after")) {
        label.kind = Kind::ignored;
        return;
    }
    site.tensor = event.name.substr(0, event.name.size() - (event.name.ends_with(suffix) ? suffix.size() : 0));
    site.name = event.op_name.empty() ? std::string_view{site.tensor} : event.op_name;
    site.type = event.result_type;
    site.layer = layer_in(site.tensor);
    // These providers only queue a node's work. The others have done it when they return.
    const bool queues = has_any(lower_case(event.provider), {"cuda", "rocm", "tensorrt", "migraphx", "dml", "webgpu"});
    site.line = !queues ? Line::op : event.op_name == "MemcpyToHost" ? Line::sync : Line::encode;
}

/// A plain trace can name the line as its category. Nothing can be a `gap`, which the ledger derives.
Line line_of_plain(std::string_view category) {
    if (category == "collective_comm") return Line::comm;
    const Line line = line_named(category).value_or(Line::op);
    return line == Line::gap ? Line::op : line;
}

}  // namespace

Kind kind_of(std::string_view category) {
    const auto* const exact = std::ranges::find(exact_categories, category, &Category::first);
    if (exact != exact_categories.end()) return exact->second;
    const std::string lower = lower_case(category);
    const auto* const known = std::ranges::find(categories, lower, &Category::first);
    if (known != categories.end()) return known->second;
    return lower.ends_with("_runtime") || lower.ends_with("_driver") ? Kind::call : Kind::plain;
}

std::string_view without_address(std::string_view name) {
    return name.starts_with('<') ? name.substr(0, name.rfind(" at 0x")) : name;
}

std::string without_folders(std::string_view name) {
    const size_t begin = name.starts_with('$') ? 1 : 0;
    const std::string_view path = name.substr(begin);
    const bool is_absolute = (path.starts_with('/') && !path.starts_with("/host:") && !path.starts_with("/device:")) ||
                             path.substr(std::min<size_t>(1, path.size())).starts_with(":\\");
    if (!is_absolute) return std::string{name};
    return std::string{name.substr(0, begin)}.append(path.substr(path.find_last_of("/\\") + 1));
}

bool is_about_profiler(const JsonEvent& event) {
    return (event.cat == "Trace" && (event.pid == "Spans" || event.name.starts_with("PyTorch Profiler"))) ||
           (event.cat == "overhead" && (event.pid == "-1" || event.pid.ends_with(" -1")));
}

Label label_of(Kind kind, const JsonEvent& event) {
    Label label{.kind = kind, .site = {.name = std::string{event.name}}};
    const std::string name = lower_case(event.name);
    Line& line = label.site.line;
    switch (kind) {
        case Kind::kernel:
            line = line_of_kernel(name);
            break;
        case Kind::copy:
            line = line_of_copy(name);
            label.blocks_caller = copy_blocks_caller(name);
            break;
        case Kind::fill:
            line = Line::op;
            break;
        case Kind::call:
            describe_call(name, label);
            break;
        case Kind::node:
            describe_node(event, label);
            break;
        case Kind::framework_op:
        case Kind::plain:
            line = line_of_plain(event.cat);
            [[fallthrough]];
        case Kind::annotation:
        case Kind::device_annotation:
            if (name.starts_with("gloo:")) line = Line::comm;
            label.mark = parse_step_mark(event.name);
            if (kind == Kind::plain && !event.step_number.empty()) label.mark = StepMark{StepMark::Family::jax};
            label.is_xla_op = kind == Kind::plain && !event.op_name.empty() && event.cat.empty();
            // JAX marks Python's calls with a dollar sign.
            if (event.name.starts_with('$')) label.site.name = without_folders(event.name);
            break;
        case Kind::python_function:
            label.site.name = without_folders(without_address(event.name));
            if (label.site.name.starts_with('<') && label.site.name.size() < event.name.size()) label.site.name += '>';
            break;
        default:
            break;
    }
    return label;
}

}  // namespace ptk::foreign
