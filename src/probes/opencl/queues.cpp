#include "opencl/queues.hpp"

#include <array>
#include <cstdlib>
#include <new>

#include "core/base/atomics.hpp"
#include "core/base/text.hpp"

namespace ptk::opencl {
namespace {

/// Held while a queue or a device is added. It comes before any queue's own mutex.
constinit Mutex adding;
constinit Queue* queues = nullptr;
constinit Device* devices = nullptr;

template <class T>
T* make() {
    void* memory = std::malloc(sizeof(T));
    return memory != nullptr ? new (memory) T{} : nullptr;
}

Device* device_for(cl_device_id handle, std::string_view model) {
    size_t alike = 0;
    for (Device* device = devices; device != nullptr; device = device->older) {
        if (device->handle == handle) return device;
        alike += std::string_view{device->name}.starts_with(model);
    }
    Text name;
    name.add(model);
    if (alike != 0) name.add(" #").integer(alike + 1);
    auto* device = make<Device>();
    if (device == nullptr || (device->name = name.take()) == nullptr) {
        std::free(device);
        return nullptr;
    }
    device->older = devices;
    device->handle = handle;
    return devices = device;
}

Queue* spare_queue(Device& device) {
    size_t count = 0;
    for (Queue* queue = queues; queue != nullptr; queue = queue->older) {
        if (queue->device != &device) continue;
        const Locked lock{queue->mutex};
        if (load_relaxed(queue->references) <= 0 && queue->pending.empty()) return queue;
        ++count;
    }
    auto* queue = make<Queue>();
    if (queue == nullptr) return nullptr;
    Text name;
    name.add("queue ").integer(count).add('\0');
    queue->older = queues;
    queue->device = &device;
    queue->track = pertoken_private_queue_register(device.name, name.failed() ? "queue" : name.view().data());
    store_release(queues, queue);
    return queue;
}

}  // namespace

Queue* newest_queue() { return load_acquire(queues); }

Queue* find_queue(cl_command_queue handle) {
    Queue* queue = handle != nullptr ? newest_queue() : nullptr;
    while (queue != nullptr && load_acquire(queue->handle) != handle) queue = queue->older;
    return queue;
}

Queue* queue_of(cl_event event) {
    cl_command_queue handle = nullptr;
    next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, nullptr);
    return find_queue(handle);
}

Queue* add_queue(cl_command_queue handle) {
    cl_device_id device_handle = nullptr;
    cl_command_queue_properties properties = 0;
    std::array<char, 256> model{"OpenCL device"};
    next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device_handle, nullptr);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr);
    next.clGetDeviceInfo(device_handle, CL_DEVICE_NAME, model.size() - 1, model.data(), nullptr);

    const Locked lock{adding};
    // The driver may give a new queue the address of one that is gone.
    if (Queue* stale = find_queue(handle)) {
        store_relaxed(stale->handle, nullptr);
        store_relaxed(stale->references, 0);
    }
    Device* device = device_for(device_handle, model.data());
    Queue* queue = device != nullptr ? spare_queue(*device) : nullptr;
    if (queue == nullptr) {
        pertoken_private_lose(Loss::table_full, 1);
        return nullptr;
    }
    const bool timed = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
    if (!timed) note_about(*device, "has a queue without profiling, so its commands are counted but not timed.");
    store_relaxed(queue->references, 1);
    store_relaxed(queue->timed, timed);
    store_relaxed(queue->hides_profiling, false);
    store_relaxed(queue->unflushed, false);
    store_release(queue->handle, handle);
    pertoken_private_declare_measured(bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync),
                                      bit_of(PERTOKEN_COUNT_DISPATCHES) | bit_of(PERTOKEN_COUNT_BARRIERS) |
                                          bit_of(PERTOKEN_COUNT_COMMITS) | bit_of(PERTOKEN_COUNT_COLD_ALLOCS) |
                                          bit_of(PERTOKEN_COUNT_SYNC_WAITS) | bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS));
    return queue;
}

void count_flush(Queue* queue) {
    if (queue != nullptr && __atomic_exchange_n(&queue->unflushed, false, __ATOMIC_RELAXED)) {
        pertoken_count(PERTOKEN_COUNT_COMMITS, 1);
    }
}

void note_about(const Device& device, const char* text) {
    Text note;
    note.add("The OpenCL device ").add(device.name).add(' ').add(text).add('\0');
    if (!note.failed()) pertoken_detail_note(note.view().data());
}

}  // namespace ptk::opencl
