// The calls that only take the host's time: those that allocate, free and compile.
#include <pertoken/pertoken.h>

#include <type_traits>

#include "opencl/layer.hpp"

namespace ptk::opencl {
namespace {

template <auto Entry>
constinit pertoken_site site_of{};

template <auto Entry, bool allocates, class Result, class... Arguments>
Result call(Arguments... arguments) {
    if (!is_reporting()) return (next.*Entry)(arguments...);
    const pertoken_span span = pertoken_span_begin(site_of<Entry>);
    if constexpr (std::is_void_v<Result>) {
        (next.*Entry)(arguments...);
        pertoken_span_end(span);
    } else {
        const Result result = (next.*Entry)(arguments...);
        pertoken_span_end(span);
        if (allocates && result != Result{}) pertoken_count(PERTOKEN_COUNT_COLD_ALLOCS, 1);
        return result;
    }
}

template <auto Entry, bool allocates>
void hook(cl_icd_dispatch& table, pertoken_line line, const char* name) {
    if (next.*Entry == nullptr) return;
    site_of<Entry> = pertoken_site_register(line, name, -1);
    table.*Entry = call<Entry, allocates>;
}

}  // namespace

void hook_host_calls(cl_icd_dispatch& table) {
#define HOOK(name, line, allocates) hook<&cl_icd_dispatch::name, allocates>(table, PERTOKEN_LINE_##line, #name)
    HOOK(clCreateBuffer, ALLOC, true);
    HOOK(clCreateBufferWithProperties, ALLOC, true);
    HOOK(clCreateImage, ALLOC, true);
    HOOK(clCreateImage2D, ALLOC, true);
    HOOK(clCreateImage3D, ALLOC, true);
    HOOK(clCreateImageWithProperties, ALLOC, true);
    HOOK(clCreatePipe, ALLOC, true);
    HOOK(clSVMAlloc, ALLOC, true);
    HOOK(clReleaseMemObject, ALLOC, false);
    HOOK(clSVMFree, ALLOC, false);
    HOOK(clBuildProgram, HOST, false);
    HOOK(clCompileProgram, HOST, false);
    HOOK(clLinkProgram, HOST, false);
#undef HOOK
}

}  // namespace ptk::opencl
