/* An OpenCL layer that makes the driver below it a worse one, in the way that FAULT names. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static const cl_icd_dispatch* next;
static cl_icd_dispatch table;

static int is(const char* fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static cl_command_queue create(cl_context context, cl_device_id device, const cl_queue_properties* list,
                               cl_int* error) {
    if (!is("no profiling") || list == NULL) {
        return next->clCreateCommandQueueWithProperties(context, device, list, error);
    }
    if (error != NULL) *error = CL_INVALID_QUEUE_PROPERTIES;
    return NULL;
}

static cl_int get_time(cl_event event, cl_profiling_info name, size_t room, void* out, size_t* size) {
    if (is("no timestamps")) return CL_PROFILING_INFO_NOT_AVAILABLE;
    const cl_int status = next->clGetEventProfilingInfo(event, name, room, out, size);
    if (is("zeros")) *(cl_ulong*)out = 0;
    if (is("another epoch")) *(cl_ulong*)out += (cl_ulong)1 << 62;
    return status;
}

/* The device is lost after the three launches that warm it up and the six commands of a step. */
static cl_int get_state(cl_event event, cl_event_info name, size_t room, void* out, size_t* size) {
    static int finished;
    const cl_int status = next->clGetEventInfo(event, name, room, out, size);
    if (is("lost") && name == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int*)out == CL_COMPLETE && ++finished > 9) {
        *(cl_int*)out = CL_OUT_OF_RESOURCES;
    }
    return status;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* out, size_t* size) {
    if (name != CL_LAYER_API_VERSION || (out != NULL && room < sizeof(cl_layer_api_version))) return CL_INVALID_VALUE;
    if (out != NULL) *(cl_layer_api_version*)out = CL_LAYER_API_VERSION_100;
    if (size != NULL) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out, const cl_icd_dispatch** out) {
    next = target;
    table.clCreateCommandQueueWithProperties = create;
    table.clGetEventProfilingInfo = get_time;
    table.clGetEventInfo = get_state;
    *entries_out = entries;
    *out = &table;
    return CL_SUCCESS;
}
