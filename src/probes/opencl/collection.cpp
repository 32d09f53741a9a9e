#include "opencl/collection.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/atomics.hpp"

namespace ptk::opencl {
namespace {

constexpr size_t max_pending = size_t{1} << 16;
constexpr int64_t look_every_ns = 10'000'000;

/// Calls of collect() that are not yet served. Whoever raises it from zero collects, until it is zero again.
constinit uint64_t requests = 0;
constinit int64_t next_look_ns = 0;
constinit bool has_timed = false;
constinit pid_t owner = 0;

void report_missed(const Queue& queue, const Origin& launch, Loss loss, const char* reason) {
    pertoken_private_lose(loss, 1);
    pertoken_private_record_untimed(&launch);
    note_about(*queue.device, reason);
}

bool read_time(cl_event event, cl_profiling_info which, uint64_t& ticks) {
    return next.clGetEventProfilingInfo(event, which, sizeof ticks, &ticks, nullptr) == CL_SUCCESS;
}

/// Few drivers can read both clocks at once, but each stamps a command as queued during the call that enqueues it.
/// Whenever the clock would put that stamp outside the call, the clock is shifted by just enough to put it inside.
void keep_calibrated(DeviceClock& clock, uint64_t queued, HostSpan call) {
    const int64_t placed = clock.is_calibrated() ? clock.to_host_ns(queued, call.begin_ns) : INT64_MIN;
    const int64_t possible = std::clamp(placed, call.begin_ns, std::max(call.begin_ns, call.end_ns));
    if (placed == possible) return;
    clock = {};
    clock.calibrate(queued, possible);
}

void record(Queue& queue, Pending& command, const HostClock& host) {
    DeviceOp& op = command.op;
    TickPair run;
    if (!read_time(command.event, CL_PROFILING_COMMAND_START, run.begin) ||
        !read_time(command.event, CL_PROFILING_COMMAND_END, run.end)) {
        note_about(*queue.device, "gave no timestamps for some commands, which are counted but not timed.");
        return report_no_timestamps(op.launch);
    }
    DeviceClock& clock = queue.device->clock;
    if (!clock.counter().is_valid(run)) {
        return report_missed(queue, op.launch, Loss::invalid_timestamp,
                             "gave impossible timestamps for some commands. Their steps have counts only.");
    }
    const HostSpan call{host.to_ns(op.launch.at), host.to_ns(op.submit)};
    uint64_t queued = 0;
    if (read_time(command.event, CL_PROFILING_COMMAND_QUEUED, queued) &&
        clock.counter().is_valid({queued, run.begin})) {
        keep_calibrated(clock, queued, call);
    } else if (!clock.is_calibrated()) {
        clock.calibrate(run.begin, call.begin_ns);
    }
    const HostSpan span = clock.to_host(run, call.begin_ns);
    op.begin = host.to_ticks(span.begin_ns);
    op.end = host.to_ticks(span.end_ns);
    if (!load_relaxed(has_timed)) {
        store_relaxed(has_timed, true);
        pertoken_private_declare_measured(bit_of(Line::op) | bit_of(Line::transfer) | bit_of(Line::gap), 0);
    }
    pertoken_private_record_device_ops(&op, 1);
}

/// False if the command has yet to finish.
bool settle(Queue& queue, Pending& command, const HostClock& host) {
    cl_int status = CL_INVALID_EVENT;
    next.clGetEventInfo(command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    if (status > CL_COMPLETE) return false;
    if (status == CL_COMPLETE) {
        record(queue, command, host);
    } else {
        report_missed(queue, command.op.launch, Loss::missed_op,
                      "failed to run some commands, or was lost. Their steps have counts only.");
    }
    return true;
}

bool peek(Queue& queue, Pending& command) {
    const Locked lock{queue.mutex};
    if (queue.pending.empty()) return false;
    command = queue.pending[queue.first_pending];
    return true;
}

void pop(Queue& queue) {
    const Locked lock{queue.mutex};
    Vec<Pending>& pending = queue.pending;
    if (++queue.first_pending * 2 < pending.size()) return;
    std::copy(pending.begin() + queue.first_pending, pending.end(), pending.begin());
    pending.truncate(pending.size() - queue.first_pending);
    queue.first_pending = 0;
}

/// During exit the driver is only queried and no event is released, since parts of it may be gone.
void collect_queue(Queue& queue, bool exiting) {
    Pending command{};
    if (!peek(queue, command)) return;
    const HostClock host = pertoken_private_host_clock();
    do {
        if (!settle(queue, command, host)) {
            if (!exiting) break;
            pertoken_private_lose(Loss::missed_op, 1);
            // A launch outside any marked step is not reported as untimed, because that would take the whole run's one
            // inferred step out of the ledger.
            if (command.op.launch.step.id != 0) pertoken_private_record_untimed(&command.op.launch);
            note_about(*queue.device, "had commands left to run when the program ended. They are not timed.");
        }
        pop(queue);
        if (!exiting) next.clReleaseEvent(command.event);
    } while (peek(queue, command));
    const Locked lock{queue.mutex};
    pertoken_private_queue_pending_since(
        queue.track, queue.pending.empty() ? nothing_pending : queue.pending[queue.first_pending].op.launch.at);
}

void collect_queues(bool exiting) {
    store_relaxed(next_look_ns, monotonic_ns() + look_every_ns);
    for (Queue* queue = newest_queue(); queue != nullptr; queue = queue->older) collect_queue(*queue, exiting);
}

void serve_requests(bool exiting) {
    for (uint64_t served = 1; served != 0; served = __atomic_sub_fetch(&requests, served, __ATOMIC_ACQ_REL)) {
        collect_queues(exiting);
    }
}

void collect_at_exit() {
    // A forked child has the parent's events, but not the driver's threads.
    if (getpid() != load_relaxed(owner)) return;
    for (int tries = 0; tries < 1000; ++tries, usleep(1000)) {
        uint64_t none = 0;
        if (__atomic_compare_exchange_n(&requests, &none, 1, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
            return serve_requests(true);
        }
    }
}

}  // namespace

void watch(Queue& queue, const Pending& command) {
    // The driver is loaded by now, so this exit handler runs before the driver's own.
    if (load_relaxed(owner) == 0 && __atomic_exchange_n(&owner, getpid(), __ATOMIC_RELAXED) == 0) {
        std::atexit(collect_at_exit);
    }
    {
        const Locked lock{queue.mutex};
        if (queue.pending.size() - queue.first_pending < max_pending && queue.pending.push(command)) {
            if (queue.pending.size() == 1) pertoken_private_queue_pending_since(queue.track, command.op.launch.at);
            return;
        }
    }
    next.clReleaseEvent(command.event);
    report_missed(queue, command.op.launch, Loss::missed_op,
                  "had over 65536 commands waiting on one queue. The steps of the rest have counts only.");
}

void report_no_timestamps(const Origin& launch) {
    if (!load_relaxed(has_timed)) return;
    pertoken_private_lose(Loss::missed_op, 1);
    pertoken_private_record_untimed(&launch);
}

void collect() {
    if (__atomic_fetch_add(&requests, 1, __ATOMIC_ACQ_REL) == 0) serve_requests(false);
}

void collect_now_and_then() {
    if (monotonic_ns() >= load_relaxed(next_look_ns)) collect();
}

}  // namespace ptk::opencl
