// Turns the timestamps of a finished execution into ops on the host's clock.
#pragma once

#include "vulkan/recording.hpp"

namespace ptk::vulkan {

/// Takes a pair of readings of the device's clock and the host's, if the queue is due one.
void calibrate(const Locked& lock, const Device& device, Queue& queue);

/// Reads its queries and records its ops, or says why it could not.
void record_execution(const Locked& lock, Device& device, const Execution& execution, const HostClock& host);

}  // namespace ptk::vulkan
