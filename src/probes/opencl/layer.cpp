// The entry points that the ICD loader calls in a library named by OPENCL_LAYERS.
#include "opencl/layer.hpp"

// The loader finds these by name.
#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "runtime/probe_api/probe_api.hpp"

namespace ptk::opencl {
namespace {

/// The layer calls into the loader until the process ends, so a program's dlclose() must not take it away.
void keep_loaded(const void* address) {
    Dl_info library{};
    if (dladdr(address, &library) == 0) return;
    if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace

constinit cl_icd_dispatch next{};

cl_int answer(const void* value, size_t size, size_t room, void* out, size_t* size_out) {
    if (out != nullptr && room < size) return CL_INVALID_VALUE;
    if (out != nullptr && size != 0) std::memcpy(out, value, size);
    if (size_out != nullptr) *size_out = size;
    return CL_SUCCESS;
}

}  // namespace ptk::opencl

using namespace ptk::opencl;

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
    constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    constexpr char name[] = "pertoken";
    switch (param_name) {
        case CL_LAYER_API_VERSION:
            return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
        case CL_LAYER_NAME:
            return answer(name, sizeof name, param_value_size, param_value, param_value_size_ret);
        default:
            return CL_INVALID_VALUE;
    }
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
    static constinit cl_icd_dispatch table{};
    constexpr size_t entry_bytes = sizeof(void*);
    // The layer needs OpenCL 1.1.
    const bool too_old = num_entries * entry_bytes <= offsetof(cl_icd_dispatch, clSetEventCallback);
    if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr || too_old) {
        return CL_INVALID_VALUE;
    }
    if (next.clGetPlatformIDs != nullptr) {
        pertoken_detail_note(
            "The program has a second OpenCL loader. The layer can serve only the first, so work that goes through "
            "the other is not recorded.");
        return CL_INVALID_VALUE;
    }
    keep_loaded(__builtin_return_address(0));
    const size_t bytes = std::min(num_entries * entry_bytes, sizeof next);
    std::memcpy(&next, target_dispatch, bytes);
    hook_queues(table);
    hook_commands(table);
    hook_waits(table);
    hook_host_calls(table);
    *num_entries_ret = bytes / entry_bytes;
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
