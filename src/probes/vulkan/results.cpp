#include "vulkan/results.hpp"

#include <algorithm>
#include <pertoken/pertoken.hpp>

#include "core/own_work.hpp"
#include "vulkan/read_timestamps.hpp"

namespace ptk::vulkan {
namespace {

/// How long a read that would wait for the device is put off, in the hope of finding it idle.
constexpr int64_t longest_delay_ns = 250'000'000;

template <class Predicate>
void finish_if(Device& device, Predicate is_complete) {
    int64_t now_ns = 0;
    for (Execution& execution : device.executions) {
        if (execution.finished_ns != 0 || !is_complete(execution)) continue;
        if (now_ns == 0) now_ns = monotonic_ns();
        execution.finished_ns = now_ns;
        execution.queue->started = std::max(execution.queue->started, execution.batch);
    }
}

template <class Predicate>
bool any_queue(Device& device, Predicate predicate) {
    return device.queues.any_of([&](const Queue* queue) { return predicate(*queue); });
}

/// Whether to read now could wait for work that in turn waits for the calling thread.
bool read_may_hang(Device& device) {
    return device.reads_wait && any_queue(device, [](const Queue& queue) { return queue.gated > queue.started; });
}

/// Hands each execution that `chosen` picks to `take`, and drops it. Then it tells the runtime each queue's oldest
/// unreported launch.
template <class Predicate, class Take>
void take_if(const Locked& lock, Device& device, Predicate chosen, Take take) {
    size_t kept = 0;
    for (const Execution& execution : device.executions) {
        if (chosen(execution)) {
            take(execution);
            drop_reference(lock, device, execution.recording);
        } else {
            device.executions[kept++] = execution;
        }
    }
    if (kept == device.executions.size()) return;
    device.executions.truncate(kept);
    any_queue(device, [&](const Queue& queue) {
        const Execution* oldest = std::ranges::find(device.executions, &queue, &Execution::queue);
        pertoken_private_queue_pending_since(queue.track,
                                             oldest != device.executions.end() ? oldest->launch.at : nothing_pending);
        return false;
    });
}

template <class Predicate>
void give_up_if(const Locked& lock, Device& device, Reason reason, Predicate chosen) {
    take_if(lock, device, chosen, [reason](const Execution& execution) {
        report_untimed(reason, execution.launch, execution.recording->ops.size());
    });
}

void lose_device(const Locked& lock, Device& device) {
    store_relaxed(device.lost, true);
    give_up_if(lock, device, Reason::device_lost, [](const Execution&) { return true; });
}

void read_finished(const Locked& lock, Device& device) {
    const pertoken_span span = pertoken_span_begin(PERTOKEN_SITE(host, PERTOKEN_OWN_WORK).handle());
    const auto is_finished = [](const Execution& execution) { return execution.finished_ns != 0; };
    const Reason failure = load_relaxed(device.lost) ? Reason::device_lost : read_queries(lock, device);
    if (failure == Reason::device_lost) {
        lose_device(lock, device);
    } else if (failure != Reason::none) {
        give_up_if(lock, device, failure, is_finished);
    } else {
        const HostClock host = pertoken_private_host_clock();
        take_if(lock, device, is_finished, [&](const Execution& each) { record_execution(lock, device, each, host); });
    }
    pertoken_span_end(span);
}

}  // namespace

void finish_batches(const Locked& lock, Device& device, Queue& queue, uint64_t batch) {
    queue.finished = std::max(queue.finished, batch);
    queue.started = std::max(queue.started, batch);
    finish_if(device,
              [&](const Execution& execution) { return execution.queue == &queue && execution.batch <= batch; });
    erase_if(device.signals, [&](const Signal& signal) { return signal.queue == &queue && signal.batch <= batch; });

    Vec<Dependency>& dependencies = device.dependencies;
    erase_if(dependencies,
             [&](const Dependency& each) { return each.awaited.queue == &queue && each.awaited.batch <= batch; });
    const auto is_met = [&](const Dependency& each) { return each.queue == &queue && each.batch <= batch; };
    // Finishing the awaited batch takes the dependency off the list.
    for (const Dependency* met; (met = std::ranges::find_if(dependencies, is_met)) != dependencies.end();) {
        finish_batches(lock, device, *met->awaited.queue, met->awaited.batch);
    }
}

void finish_signalled(const Locked& lock, Device& device, uint64_t handle, uint64_t value) {
    const auto reached = [&](const Signal& signal) { return signal.handle == handle && signal.value <= value; };
    // Finishing a batch takes its signals off the list.
    for (const Signal* found; (found = std::ranges::find_if(device.signals, reached)) != device.signals.end();) {
        finish_batches(lock, device, *found->queue, found->batch);
    }
}

void finish_recording(const Locked& /*lock*/, Device& device, const Recording& recording) {
    finish_if(device,
              [&](const Execution& each) { return each.recording == &recording || each.primary == &recording; });
}

void finish_all(const Locked& lock, Device& device) {
    device.queues.any_of([&](Queue* queue) {
        finish_batches(lock, device, *queue, queue->submitted);
        return false;
    });
}

void collect(const Locked& lock, Device& device) {
    const Execution* first = std::ranges::find_if(device.executions, &Execution::finished_ns);
    if (first == device.executions.end()) return;
    if (device.reads_wait && any_queue(device, [](const Queue& queue) { return queue.submitted > queue.finished; })) {
        if (read_may_hang(device) || monotonic_ns() - first->finished_ns < longest_delay_ns) return;
    }
    read_finished(lock, device);
}

void collect_before_reuse(const Locked& lock, Device& device, const Recording& recording) {
    const auto is_earlier_run = [&](const Execution& execution) { return execution.recording == &recording; };
    if (recording.references == 1 || std::ranges::none_of(device.executions, is_earlier_run)) return;
    finish_if(device, is_earlier_run);
    if (read_may_hang(device)) return give_up_if(lock, device, Reason::would_wait, is_earlier_run);
    read_finished(lock, device);
}

void withdraw(const Locked& lock, Device& device, Queue& queue, uint64_t first_batch) {
    const auto is_withdrawn = [&](const auto& each) { return each.queue == &queue && each.batch >= first_batch; };
    take_if(lock, device, is_withdrawn, [](const Execution&) {});
    erase_if(device.signals, is_withdrawn);
    erase_if(device.dependencies, is_withdrawn);
    queue.submitted = std::max(first_batch - 1, queue.finished);
    queue.gated = std::min(queue.gated, queue.submitted);
}

void check_for_loss(Device& device, VkResult result) {
    if (result != VK_ERROR_DEVICE_LOST || !load_relaxed(device.active)) return;
    lose_device(Locked{device.mutex}, device);
    report_untimed(Reason::device_lost, pertoken_private_origin(), 0);
}

}  // namespace ptk::vulkan
