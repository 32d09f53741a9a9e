#include "core/devices/cuda_names.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

namespace ptk {
namespace {

using Words = std::initializer_list<std::string_view>;

bool same_letter(char any_case, char lower) {
    return (any_case >= 'A' && any_case <= 'Z' ? any_case - 'A' + 'a' : any_case) == lower;
}

bool has_any(std::string_view text, Words parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return !std::ranges::search(text, part, same_letter).empty(); });
}

bool starts_with_any(std::string_view text, Words starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) {
        return text.size() >= start.size() &&
               std::equal(text.begin(), text.begin() + start.size(), start.begin(), same_letter);
    });
}

}  // namespace

CallMeaning meaning_of_call(std::string_view name) {
    if (has_any(name, {"synchronize", "queuefinish", "ureventwait"})) return {Line::sync};
    // These only describe a node of a graph, or ask a question.
    if (has_any(name, {"node", "getflags", "getpropert", "getattribute"})) return {};
    if (has_any(name, {"memcpy"})) {
        return {.line = has_any(name, {"async", "enqueue"}) ? Line::encode : Line::sync, .copies = true};
    }
    if (has_any(name, {"malloc", "hostalloc", "memcreate", "hostregister"})) {
        return {.line = Line::alloc, .allocates = true};
    }
    if (has_any(name, {"free", "memmap", "memunmap", "memrelease", "memsetaccess", "hostunregister"})) {
        return {Line::alloc};
    }
    if (has_any(name, {"memset"})) return {.line = Line::encode, .copies = true};
    if (!has_any(name, {"launch"})) return {};
    return {.line = Line::encode,
            .launches = has_any(name, {"launchkernel", "launchcooperativekernel", "graphlaunch"})};
}

Line line_of_copy(std::string_view name) {
    if (has_any(name, {"ptop", "peer"})) return Line::comm;
    return has_any(name, {"dtod", "dtoa", "atod", "atoa", "devicetodevice"}) ? Line::op : Line::transfer;
}

void add_copy_name(Text& out, size_t direction, size_t source, size_t destination) {
    static constexpr auto directions = std::to_array<std::string_view>(
        {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"});
    static constexpr auto memories = std::to_array<std::string_view>(
        {"Unknown", "Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"});
    const auto word = [](const auto& words, size_t index) { return words[index < words.size() ? index : 0]; };
    out.add("Memcpy ").add(word(directions, direction)).add(" (").add(word(memories, source));
    out.add(" -> ").add(word(memories, destination)).add(')');
}

std::string_view without_version(std::string_view call) {
    return {call.data(), std::min({call.find("_v"), call.find("_pt"), call.size()})};
}

bool waits_for_whole_device(std::string_view call) { return has_any(call, {"devicesynchronize", "ctxsynchronize"}); }

bool copy_blocks_caller(std::string_view name) { return has_any(name, {"-> pageable"}); }

Line line_of_kernel(std::string_view name) {
    // ONNX Runtime, and Kineto on older ROCm, list copies among the kernels.
    if (starts_with_any(name, {"memcpy ", "memcpyhostto", "memcpydeviceto", "copyhostto", "copydeviceto"})) {
        return line_of_copy(name);
    }
    // Inductor names a kernel after the nodes around it, collectives among them.
    if (starts_with_any(name, {"triton_"})) return Line::op;
    const bool collective = has_any(
        {name.begin(), std::ranges::find(name, '<')},
        {"nccl", "rccl", "msccl", "deep_ep::", "::ep::", "internode::", "intranode::", "internode_ll::", "nvshmem",
         "cross_device_reduce", "allreduce", "all_reduce", "allgather", "all_gather", "reducescatter", "reduce_scatter",
         "alltoall", "all_to_all"});
    return collective ? Line::comm : Line::op;
}

}  // namespace ptk
