// Reads the times of finished commands. It runs inside the program's own calls, and never waits for the device.
#pragma once

#include "opencl/queues.hpp"

namespace ptk::opencl {

/// Takes over one reference to the command's event.
void watch(Queue& queue, const Pending& command);

/// Says that a command on a queue without timestamps went untimed.
void report_no_timestamps(const Origin& launch);

/// Records what has finished on every queue. If another thread is doing so, it leaves the work to that one.
void collect();

/// For programs that wait in ways that the layer cannot see. It collects at most every 10 ms, since querying an event
/// makes some drivers flush.
void collect_now_and_then();

}  // namespace ptk::opencl
