// The layer's place in the loader's chain.
#pragma once

#include <CL/cl_icd.h>

#include "runtime/devices/device_api.hpp"
#include "runtime/devices/spin.hpp"

namespace ptk::opencl {

/// The layers below, and then the driver. Entries that the loader does not have are null.
extern cl_icd_dispatch next;

/// An engine that hands in its own timestamps would have its ops, waits and counts reported twice.
inline bool is_reporting() { return PERTOKEN_ON() && !pertoken_private_engine_times_ops(); }

inline pertoken_span begin_call(pertoken_site site) {
    return is_reporting() ? pertoken_span_begin(site) : pertoken_span{};
}

/// Each fills its entries of the layer's table. The loader passes calls to the others straight down.
void hook_queues(cl_icd_dispatch& table);
void hook_commands(cl_icd_dispatch& table);
void hook_waits(cl_icd_dispatch& table);
void hook_host_calls(cl_icd_dispatch& table);

/// Detects the calling thread's polling of events.
inline constinit thread_local Spin spin;

/// Answers a query as clGet*Info calls do: it copies `value` to `out` if that fits, and gives its size.
cl_int answer(const void* value, size_t size, size_t room, void* out, size_t* size_out);

}  // namespace ptk::opencl
