// Turns profiling on in every queue, and hides that from a program that did not ask for it.
#include <algorithm>
#include <array>
#include <span>

#include "core/base/atomics.hpp"
#include "opencl/collection.hpp"

namespace ptk::opencl {
namespace {

using Properties = std::span<const cl_queue_properties>;

cl_command_queue added_as_asked(cl_command_queue handle) {
    if (handle != nullptr) add_queue(handle);
    return handle;
}

cl_command_queue added_with_profiling(cl_command_queue handle, Properties asked) {
    Queue* queue = add_queue(handle);
    if (queue == nullptr) return handle;
    const Locked lock{queue->mutex};
    queue->properties.clear();
    if (queue->properties.resize(asked.size())) std::ranges::copy(asked, queue->properties.begin());
    store_relaxed(queue->hides_profiling, true);
    return handle;
}

cl_command_queue create(cl_context context, cl_device_id device, cl_command_queue_properties flags, cl_int* error) {
    if ((flags & CL_QUEUE_PROFILING_ENABLE) == 0) {
        cl_command_queue handle = next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
        if (handle != nullptr) return added_with_profiling(handle, {});
    }
    return added_as_asked(next.clCreateCommandQueue(context, device, flags, error));
}

cl_command_queue create_with_properties(cl_context context, cl_device_id device, const cl_queue_properties* list,
                                        cl_int* error) {
    // The list is pairs of a name and a value, and then a zero.
    size_t end = 0;
    size_t flags_at = 0;
    for (; list != nullptr && list[end] != 0; end += 2) {
        if (list[end] == CL_QUEUE_PROPERTIES) flags_at = end + 1;
    }
    const cl_queue_properties flags = flags_at != 0 ? list[flags_at] : 0;
    if ((flags & CL_QUEUE_ON_DEVICE) != 0) return next.clCreateCommandQueueWithProperties(context, device, list, error);

    std::array<cl_queue_properties, 64> changed{};
    if ((flags & CL_QUEUE_PROFILING_ENABLE) == 0 && end + 2 < changed.size()) {
        std::copy_n(list, end, changed.begin());
        if (flags_at == 0) changed[end] = CL_QUEUE_PROPERTIES;
        changed[flags_at != 0 ? flags_at : end + 1] |= CL_QUEUE_PROFILING_ENABLE;
        cl_command_queue handle = next.clCreateCommandQueueWithProperties(context, device, changed.data(), error);
        if (handle != nullptr) return added_with_profiling(handle, {list, list != nullptr ? end + 1 : 0});
    }
    return added_as_asked(next.clCreateCommandQueueWithProperties(context, device, list, error));
}

bool hides_profiling(const Queue* queue) { return queue != nullptr && load_relaxed(queue->hides_profiling); }

cl_int get_info(cl_command_queue handle, cl_command_queue_info name, size_t room, void* out, size_t* size_out) {
    Queue* queue = find_queue(handle);
    if (!hides_profiling(queue)) return next.clGetCommandQueueInfo(handle, name, room, out, size_out);
    if (name == CL_QUEUE_PROPERTIES_ARRAY) {
        // A driver from before OpenCL 3.0 refuses the question.
        size_t size = 0;
        const cl_int status = next.clGetCommandQueueInfo(handle, name, 0, nullptr, &size);
        if (status != CL_SUCCESS) return status;
        const Locked lock{queue->mutex};
        return answer(queue->properties.data(), queue->properties.span().size_bytes(), room, out, size_out);
    }
    const cl_int status = next.clGetCommandQueueInfo(handle, name, room, out, size_out);
    if (status == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && out != nullptr) {
        *static_cast<cl_command_queue_properties*>(out) &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    }
    return status;
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void* out, size_t* size_out) {
    if (hides_profiling(queue_of(event))) return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event, name, room, out, size_out);
}

cl_int retain(cl_command_queue handle) {
    if (Queue* queue = find_queue(handle)) __atomic_add_fetch(&queue->references, 1, __ATOMIC_RELAXED);
    return next.clRetainCommandQueue(handle);
}

cl_int release(cl_command_queue handle) {
    if (Queue* queue = find_queue(handle)) {
        count_flush(queue);
        collect();
        __atomic_sub_fetch(&queue->references, 1, __ATOMIC_RELAXED);
    }
    return next.clReleaseCommandQueue(handle);
}

}  // namespace

void hook_queues(cl_icd_dispatch& table) {
    table.clCreateCommandQueue = create;
    if (next.clCreateCommandQueueWithProperties != nullptr) {
        table.clCreateCommandQueueWithProperties = create_with_properties;
    }
    table.clGetCommandQueueInfo = get_info;
    table.clGetEventProfilingInfo = get_profiling_info;
    table.clRetainCommandQueue = retain;
    table.clReleaseCommandQueue = release;
}

}  // namespace ptk::opencl
