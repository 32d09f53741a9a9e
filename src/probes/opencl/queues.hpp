// What the layer knows of the program's command queues and their devices.
#pragma once

#include "core/base/vec.hpp"
#include "core/devices/device_clock.hpp"
#include "core/platform/lock.hpp"
#include "opencl/layer.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::opencl {

struct Device {
    Device* older;
    cl_device_id handle;
    char* name;
    DeviceClock clock;  ///< only the thread that is collecting uses it
};

/// A command whose times are still to be read. The layer holds a reference to its event.
struct Pending {
    cl_event event;
    DeviceOp op;
};

/// Never freed: once the program has let go of it, it passes to a new queue of the same device.
struct Queue {
    Queue* older;
    Device* device;
    pertoken_queue track;

    // These are atomic.
    cl_command_queue handle;
    int references;  ///< the program's
    bool timed;
    bool hides_profiling;  ///< the layer turned it on, and the program must not notice
    bool unflushed;

    /// Guards the rest. It is never held across a call into the driver, which may call the program back.
    Mutex mutex;
    Vec<cl_queue_properties> properties;  ///< as the program gave them, where it hides profiling
    Vec<Pending> pending;                 ///< in the order of their launch, from `first_pending` on
    size_t first_pending;
};

/// The head of a list that only grows, and that is read without a lock.
Queue* newest_queue();

Queue* find_queue(cl_command_queue handle);
Queue* queue_of(cl_event event);

/// Takes note of a queue that the driver has accepted. Null if there is no memory.
Queue* add_queue(cl_command_queue handle);

/// Counts a commit, if commands were enqueued since the last one. `queue` may be null.
void count_flush(Queue* queue);

/// Tells the report something about a device: its name, then `text`.
void note_about(const Device& device, const char* text);

}  // namespace ptk::opencl
