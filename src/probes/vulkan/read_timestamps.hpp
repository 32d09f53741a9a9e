// Turns the timestamps of a finished execution into ops on the host's clock.
#pragma once

#include "vulkan/recording.hpp"

namespace ptk::vulkan {

/// Takes a pair of readings of the device's clock and the host's, if the queue is due one.
void calibrate(const Locked& lock, const Device& device, Queue& queue);

/// Reads the queries of every finished execution, or says why it could not. Neighbouring blocks take one call.
Reason read_queries(const Locked& lock, Device& device);

/// Records the ops of an execution whose queries have just been read.
void record_execution(const Locked& lock, Device& device, const Execution& execution, const HostClock& host);

}  // namespace ptk::vulkan
