// The calls that enqueue kernels, copies, fills and barriers.
#include <algorithm>
#include <tuple>
#include <type_traits>

#include "core/base/atomics.hpp"
#include "core/base/name_table.hpp"
#include "core/base/text.hpp"
#include "opencl/collection.hpp"
#include "runtime/probe_api/graph_bridge.hpp"

namespace ptk::opencl {
namespace {

/// Describes an enqueue call. `blocking` and `size` are the positions of those arguments, counting the queue as 0. A
/// position of 0 means that the call has no such argument.
struct Kind {
    Line line = Line::op;
    bool dispatches = false;
    size_t blocking = 0;
    size_t size = 0;  ///< a number of bytes, or a region of three extents
};

struct Sites {
    pertoken_site enqueue;
    pertoken_site wait;
    pertoken_site op;
};

template <auto Entry>
constinit Sites sites_of{};
constinit pertoken_count_id copies_count = 0;
constinit const GraphBridge* graphs = nullptr;

pertoken_site site_named(Line line, std::string_view name) {
    const SiteFields site{.line = line, .name = name};
    return pertoken_private_site_register(&site);
}

/// Kernels are cached by name, not by handle, since the driver reuses handles.
pertoken_site site_of_kernel(cl_kernel kernel, pertoken_site otherwise) {
    static constinit NameTable<pertoken_site, 16384> names;
    const auto ask = [kernel](size_t room, char* out, size_t& size) {
        return next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, room, out, &size) == CL_SUCCESS && size != 0;
    };
    std::array<char, 128> short_name;
    Text long_name;
    char* text = short_name.data();
    size_t size = 0;
    if (!ask(short_name.size(), text, size) &&
        !(ask(0, nullptr, size) && (text = long_name.room(size)) != nullptr && ask(size, text, size))) {
        return otherwise;
    }
    const std::string_view name{text, strnlen(text, size)};
    const auto* known = names.find_or_add(name, 0, [name] { return site_named(Line::op, name); });
    return known != nullptr ? known->value : site_named(Line::op, name);
}

void set_extents(Shape& shape, const size_t* extents, size_t count) {
    for (size_t i = 0; extents != nullptr && i < 3; ++i) {
        shape.extent[i] = i < count ? std::min<size_t>(extents[i], UINT32_MAX) : 1;
    }
    shape.extent[3] = extents != nullptr;
}

template <auto Entry, Kind kind, class Arguments>
void describe(const Arguments& arguments, DeviceOp& op) {
    op.site = sites_of<Entry>.op;
    if constexpr (std::is_same_v<std::tuple_element_t<1, Arguments>, cl_kernel>) {
        op.site = site_of_kernel(std::get<1>(arguments), op.site);
    }
    if (const GraphOp node = kind.dispatches && graphs != nullptr ? graphs->next_launch() : GraphOp{};
        node.site.id != 0) {
        op.site = node.site;
        op.shape = node.shape;
    } else if constexpr (kind.size == 0) {
        return;
    } else if constexpr (kind.dispatches) {
        set_extents(op.shape, std::get<kind.size>(arguments), std::get<2>(arguments));
    } else if constexpr (std::is_pointer_v<std::tuple_element_t<kind.size, Arguments>>) {
        set_extents(op.shape, std::get<kind.size>(arguments), 3);
    } else {
        op.shape.bytes = std::get<kind.size>(arguments);
    }
}

bool succeeded(cl_int status) { return status == CL_SUCCESS; }
bool succeeded(const void* mapped) { return mapped != nullptr; }

template <auto Entry, Kind kind, class Result, class... Rest>
Result enqueue(cl_command_queue handle, Rest... rest) {
    if (!is_reporting()) return (next.*Entry)(handle, rest...);
    std::tuple arguments{handle, rest...};
    bool blocks = false;
    if constexpr (kind.blocking != 0) blocks = std::get<kind.blocking>(arguments) != CL_FALSE;

    Queue* queue = find_queue(handle);
    const bool wanted = pertoken_private_times_ops();
    const bool timed = wanted && queue != nullptr && load_relaxed(queue->timed);
    Pending command{};
    cl_event*& event = std::get<cl_event*>(arguments);
    if (timed && event == nullptr) event = &command.event;

    spin.end();
    const pertoken_span span = pertoken_span_begin(blocks ? sites_of<Entry>.wait : sites_of<Entry>.enqueue);
    command.op.launch = pertoken_private_origin();
    const Result result = std::apply(next.*Entry, arguments);
    command.op.submit = ticks_now();
    pertoken_span_end(span);
    if (!succeeded(result)) return result;

    if (kind.dispatches) pertoken_count(PERTOKEN_COUNT_DISPATCHES, 1);
    if (!kind.dispatches && kind.size != 0) pertoken_count(copies_count, 1);
    // A queue that an extension made is first seen here.
    if (queue == nullptr && (queue = add_queue(handle)) == nullptr) return result;
    store_relaxed(queue->unflushed, true);
    if (timed) {
        if (event != &command.event) next.clRetainEvent(command.event = *event);
        command.op.queue = queue->track;
        describe<Entry, kind>(arguments, command.op);
        watch(*queue, command);
    } else if (wanted) {
        report_no_timestamps(command.op.launch);
    }
    if (blocks) {
        count_flush(queue);
        collect();
    } else {
        collect_now_and_then();
    }
    return result;
}

template <auto Entry, Kind kind>
void hook(cl_icd_dispatch& table, std::string_view call, std::string_view op) {
    if (next.*Entry == nullptr) return;
    sites_of<Entry> = {site_named(Line::encode, call), site_named(Line::sync, call), site_named(kind.line, op)};
    table.*Entry = enqueue<Entry, kind>;
}

template <auto Entry, class... Arguments>
cl_int barrier(Arguments... arguments) {
    const cl_int status = (next.*Entry)(arguments...);
    if (status == CL_SUCCESS && is_reporting()) pertoken_count(PERTOKEN_COUNT_BARRIERS, 1);
    return status;
}

template <auto Entry>
void hook_barrier(cl_icd_dispatch& table) {
    if (next.*Entry != nullptr) table.*Entry = barrier<Entry>;
}

}  // namespace

void hook_commands(cl_icd_dispatch& table) {
    copies_count = pertoken_count_register("copies");
    graphs = find_graph_bridge();
#define HOOK(name, op, ...) hook<&cl_icd_dispatch::clEnqueue##name, Kind{__VA_ARGS__}>(table, "clEnqueue" #name, op)
    HOOK(NDRangeKernel, "(kernel)", .dispatches = true, .size = 4);
    HOOK(Task, "(kernel)", .dispatches = true);
    HOOK(NativeKernel, "(native kernel)", .dispatches = true);

    HOOK(CopyBuffer, "copy buffer", .size = 5);
    HOOK(CopyBufferRect, "copy buffer", .size = 5);
    HOOK(CopyImage, "copy image", .size = 5);
    HOOK(CopyImageToBuffer, "copy image to buffer", .size = 4);
    HOOK(CopyBufferToImage, "copy buffer to image", .size = 5);
    HOOK(FillBuffer, "fill buffer", .size = 5);
    HOOK(FillImage, "fill image", .size = 4);
    HOOK(SVMMemFill, "fill SVM", .size = 4);

    HOOK(ReadBuffer, "read buffer", .line = Line::transfer, .blocking = 2, .size = 4);
    HOOK(WriteBuffer, "write buffer", .line = Line::transfer, .blocking = 2, .size = 4);
    HOOK(ReadBufferRect, "read buffer", .line = Line::transfer, .blocking = 2, .size = 5);
    HOOK(WriteBufferRect, "write buffer", .line = Line::transfer, .blocking = 2, .size = 5);
    HOOK(ReadImage, "read image", .line = Line::transfer, .blocking = 2, .size = 4);
    HOOK(WriteImage, "write image", .line = Line::transfer, .blocking = 2, .size = 4);
    HOOK(SVMMemcpy, "copy SVM", .line = Line::transfer, .blocking = 1, .size = 4);
    // These give no size, since mapping memory may move no bytes at all.
    HOOK(MapBuffer, "map buffer", .line = Line::transfer, .blocking = 2);
    HOOK(MapImage, "map image", .line = Line::transfer, .blocking = 2);
    HOOK(SVMMap, "map SVM", .line = Line::transfer, .blocking = 1);
    HOOK(UnmapMemObject, "unmap", .line = Line::transfer);
    HOOK(SVMUnmap, "unmap", .line = Line::transfer);
    HOOK(MigrateMemObjects, "migrate", .line = Line::transfer);
    HOOK(SVMMigrateMem, "migrate", .line = Line::transfer);
#undef HOOK

    hook_barrier<&cl_icd_dispatch::clEnqueueBarrier>(table);
    hook_barrier<&cl_icd_dispatch::clEnqueueBarrierWithWaitList>(table);
    hook_barrier<&cl_icd_dispatch::clEnqueueWaitForEvents>(table);
}

}  // namespace ptk::opencl
