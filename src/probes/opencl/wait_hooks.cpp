// The ways in which a program hands its commands over and learns that they have finished.
#include "opencl/collection.hpp"

namespace ptk::opencl {
namespace {

constinit pertoken_site flush_site{};
constinit pertoken_site finish_site{};
constinit pertoken_site wait_site{};
constinit pertoken_site spin_site{};

cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void* out, size_t* size_out) {
    const cl_int status = next.clGetEventInfo(event, name, room, out, size_out);
    if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_EXECUTION_STATUS || out == nullptr) return status;
    const bool finished = *static_cast<const cl_int*>(out) <= CL_COMPLETE;
    if (is_reporting()) spin.note_poll(spin_site, finished);
    if (finished) collect();
    return status;
}

cl_int flush(cl_command_queue handle) {
    count_flush(find_queue(handle));
    const pertoken_span span = begin_call(flush_site);
    const cl_int status = next.clFlush(handle);
    pertoken_span_end(span);
    return status;
}

cl_int finish(cl_command_queue handle) {
    count_flush(find_queue(handle));
    spin.end();
    const pertoken_span span = begin_call(finish_site);
    const cl_int status = next.clFinish(handle);
    pertoken_span_end(span);
    collect();
    return status;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
    spin.end();
    const pertoken_span span = begin_call(wait_site);
    const cl_int status = next.clWaitForEvents(count, events);
    pertoken_span_end(span);
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; ++i) count_flush(queue_of(events[i]));
    collect();
    return status;
}

/// A program that uses completion callbacks may make no other call for a long time, so the layer adds a callback of its
/// own to collect the times.
cl_int set_event_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*), void* data) {
    if (when == CL_COMPLETE && callback != nullptr && queue_of(event) != nullptr) {
        const auto on_completion = [](cl_event, cl_int, void*) { collect(); };
        next.clSetEventCallback(event, when, on_completion, nullptr);
    }
    return next.clSetEventCallback(event, when, callback, data);
}

}  // namespace

void hook_waits(cl_icd_dispatch& table) {
    flush_site = pertoken_site_register(PERTOKEN_LINE_ENCODE, "clFlush", -1);
    finish_site = pertoken_site_register(PERTOKEN_LINE_SYNC, "clFinish", -1);
    wait_site = pertoken_site_register(PERTOKEN_LINE_SYNC, "clWaitForEvents", -1);
    spin_site = pertoken_site_register(PERTOKEN_LINE_SYNC, "clGetEventInfo (spin)", -1);
    table.clFlush = flush;
    table.clFinish = finish;
    table.clWaitForEvents = wait_for_events;
    table.clGetEventInfo = get_event_info;
    table.clSetEventCallback = set_event_callback;
}

}  // namespace ptk::opencl
