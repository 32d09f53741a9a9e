// Why work went untimed, in the words of the report.
#pragma once

#include <cstdint>

#include "runtime/devices/device_api.hpp"

namespace ptk::vulkan {

enum class Reason : uint8_t {
    none,
    no_timestamps,
    no_reset,
    protected_buffer,
    simultaneous_use,
    no_queries,
    no_memory,
    recorded_untimed,
    device_lost,
    unreadable,
    would_wait,
};

/// Says that `ops` dispatches and copies of `launch` were counted but not timed.
void report_untimed(Reason reason, const Origin& launch, uint64_t ops);

}  // namespace ptk::vulkan
