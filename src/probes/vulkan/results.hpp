// Learning that work has finished, and reading its timestamps.
//
// A query that is available may still hold its last use's value, so none is read until its batch is known to be
// complete. The layer adds no fence, submission or wait to find that out. It learns it when the program does: from the
// program's own waits and polls, and when a buffer is submitted again, reset or freed.
#pragma once

#include "vulkan/recording.hpp"

namespace ptk::vulkan {

/// `batch` and all before it on the queue are complete, and so is whatever they waited for.
void finish_batches(const Locked& lock, Device& device, Queue& queue, uint64_t batch);
/// A fence, with a value of 0, or a semaphore has been seen signalled.
void finish_signalled(const Locked& lock, Device& device, uint64_t handle, uint64_t value);
/// A recording and its secondaries are no longer running.
void finish_recording(const Locked& lock, Device& device, const Recording& recording);
void finish_all(const Locked& lock, Device& device);

/// Records the ops that are known to be complete. Where reading would wait for the device, it is put off for a while.
void collect(const Locked& lock, Device& device);
/// Call before a recording's queries are used again: its last execution is read now, or given up.
void collect_before_reuse(const Locked& lock, Device& device, const Recording& recording);

/// Forgets the executions from `first_batch` on, which a failed submission never queued.
void withdraw(const Locked& lock, Device& device, Queue& queue, uint64_t first_batch);

/// Call with the result of any Vulkan call. If the device is lost, all work with unread timestamps is reported as
/// untimed.
void check_for_loss(Device& device, VkResult result);

}  // namespace ptk::vulkan
