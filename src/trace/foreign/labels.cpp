#include "trace/foreign/labels.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string>
#include <utility>

namespace ptk::foreign {
namespace {

constexpr auto categories = std::to_array<std::pair<std::string_view, Kind>>({
    {"kernel", Kind::kernel},
    {"gpu_op", Kind::kernel},
    {"gpu_memcpy", Kind::copy},
    {"memcpy", Kind::copy},
    {"gpu_memset", Kind::fill},
    {"memset", Kind::fill},
    {"gpu_user_annotation", Kind::device_annotation},
    {"runtime", Kind::call},
    {"api", Kind::call},
    {"node", Kind::node},
    {"cpu_op", Kind::framework_op},
    {"operator", Kind::framework_op},
    {"user_annotation", Kind::annotation},
    {"session", Kind::annotation},
    {"python_function", Kind::python_function},
    {"python", Kind::python_function},
    {"mtia_ccp_events", Kind::unsupported},
    // These repeat other events, or are about the profiler itself.
    {"cuda_sync", Kind::ignored},
    {"cuda_event", Kind::ignored},
    {"cuda_profiler_range", Kind::ignored},
    {"overhead", Kind::ignored},
    {"trace", Kind::ignored},
});

std::string lower_case(std::string_view text) {
    std::string lower{text};
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

Line line_of_copy(std::string_view name) {
    if (has_any(name, {"ptop", "peer"})) return Line::comm;
    return has_any(name, {"dtod", "dtoa", "atod", "atoa", "devicetodevice"}) ? Line::op : Line::transfer;
}

Line line_of_kernel(std::string_view name) {
    // ONNX Runtime, and Kineto on older ROCm, list copies among the kernels.
    if (name.starts_with("memcpy ") || name.starts_with("memcpyhostto") || name.starts_with("memcpydeviceto") ||
        name.starts_with("copyhostto") || name.starts_with("copydeviceto")) {
        return line_of_copy(name);
    }
    // Inductor names a kernel after the nodes around it, collectives among them.
    if (name.starts_with("triton_")) return Line::op;
    const bool collective =
        has_any(name.substr(0, name.find('<')),
                {"nccl", "rccl", "msccl", "deep_ep::", "cross_device_reduce", "allreduce", "all_reduce", "allgather",
                 "all_gather", "reducescatter", "reduce_scatter", "alltoall", "all_to_all"});
    return collective ? Line::comm : Line::op;
}

void describe_call(std::string_view name, Label& label) {
    Line& line = label.site.line;
    if (has_any(name, {"synchronize", "queuefinish", "ureventwait"})) {
        line = Line::sync;
    } else if (has_any(name, {"memcpy"})) {
        line = has_any(name, {"async", "enqueue"}) ? Line::encode : Line::sync;
    } else if (has_any(name, {"malloc", "hostalloc", "memcreate", "hostregister"})) {
        line = Line::alloc;
        label.allocates = true;
    } else if (has_any(name, {"free", "memmap", "memunmap", "memrelease", "memsetaccess", "hostunregister"})) {
        line = Line::alloc;
    } else if (has_any(name, {"launch", "memset"})) {
        line = Line::encode;
        label.launches = has_any(name, {"launchkernel", "graphlaunch"});
    }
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
    const auto line = static_cast<Line>(std::ranges::find(line_names, category) - line_names.begin());
    return index_of(line) == line_count || line == Line::gap ? Line::op : line;
}

}  // namespace

Kind kind_of(std::string_view category) {
    const std::string lower = lower_case(category);
    const auto* const known = std::ranges::find(categories, lower, [](const auto& entry) { return entry.first; });
    if (known != categories.end()) return known->second;
    return lower.ends_with("_runtime") || lower.ends_with("_driver") ? Kind::call : Kind::plain;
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
            label.blocks_caller = has_any(name, {"-> pageable"});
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
            break;
        default:
            break;
    }
    return label;
}

}  // namespace ptk::foreign
