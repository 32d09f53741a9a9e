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

/// A Queue is never freed. Once the program has released its queue, it is reused for a new one on the same device.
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
    Vec<cl_queue_properties> properties;  ///< the program's own properties, if `hides_profiling`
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
