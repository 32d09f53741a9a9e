#include "runtime/devices/device_api.hpp"

#include <array>

#include "runtime/devices/device_records.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/steps.hpp"

using namespace ptk;
using namespace ptk::runtime;

namespace {

bool same_launch(const DeviceOp& a, const DeviceOp& b) {
    return a.launch.at == b.launch.at && a.launch.tid == b.launch.tid && a.launch.step.id == b.launch.step.id &&
           a.queue.id == b.queue.id && a.submit == b.submit;
}

}  // namespace

HostClock pertoken_private_host_clock() {
    ensure_started();
    const ClockPair pair = take_clock_pair(clock_source);
    return {pair, current_ns_per_tick(pair.ticks)};
}

Origin pertoken_private_origin() {
    const Thread* thread = this_thread();
    const uint64_t tid = thread != nullptr ? load_relaxed(thread->segment->threads[thread->index].tid) : 0;
    return {pertoken_private_own_step(), tid, now()};
}

pertoken_queue pertoken_private_queue_register(const char* device, const char* name) {
    const std::array texts{text_or_empty(device), text_or_empty(name)};
    const RegistryLock lock;
    if (!lock) return {};
    return {define(lock, {DefinitionType::queue, {}, texts}, max_queues)};
}

void pertoken_private_queue_pending_since(pertoken_queue queue, Ticks launch) {
    if (queue.id == 0) return;
    if (Thread* thread = recording_thread()) write_pending(thread->ring, queue, launch);
}

void pertoken_private_record_device_ops(const DeviceOp* ops, size_t count) {
    Thread* thread = count != 0 ? recording_thread() : nullptr;
    if (thread == nullptr) return;
    for (size_t i = 0; i < count; ++i) {
        const DeviceOp& op = ops[i];
        if (i == 0 || !same_launch(op, ops[i - 1])) write_origin(thread->ring, op.launch, op.queue, op.submit);
        if (op.queue.id != 0 && op.site.id != 0) {
            write_op(thread->ring, op);
        } else {
            write_late(thread->ring, LateKind::untimed, 0, 0);
        }
    }
}

void pertoken_private_record_span_for(const Origin* origin, pertoken_site site, Ticks end) {
    Thread* thread = site.id != 0 ? recording_thread() : nullptr;
    if (thread == nullptr) return;
    write_origin(thread->ring, *origin);
    write_late(thread->ring, LateKind::span, site.id, raw(end));
}

void pertoken_private_count_for(const Origin* origin, uint32_t count, uint64_t amount) {
    if (count == 0 || count >= counts_in_use()) return lose(Loss::invalid_argument);
    Thread* thread = recording_thread();
    if (thread == nullptr) return;
    {
        // Raising `counted` too marks the amount as already given to a step, so the step that is open now gets none of
        // it.
        const StepLock lock;
        if (!lock) return;
        add_owned(thread->slots[count], amount);
        thread->counted[count] += amount;
    }
    write_origin(thread->ring, *origin);
    write_late(thread->ring, LateKind::count, count, amount);
}

void pertoken_private_record_untimed(const Origin* origin) {
    Thread* thread = recording_thread();
    if (thread == nullptr) return;
    write_origin(thread->ring, *origin);
    write_late(thread->ring, LateKind::untimed, 0, 0);
}
