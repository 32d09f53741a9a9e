// Submissions. Work belongs to the step that submits it, whenever it was recorded.
#include <algorithm>
#include <optional>
#include <pertoken/pertoken.hpp>

#include "vulkan/read_timestamps.hpp"
#include "vulkan/results.hpp"
#include "vulkan/spins.hpp"

namespace ptk::vulkan {
namespace {

constexpr size_t most_signals = 1024;

pertoken_count_id copies_count() {
    static constinit pertoken_count_id id = 0;
    if (load_relaxed(id) == 0) store_relaxed(id, pertoken_count_register("copies"));
    return load_relaxed(id);
}

/// The work of one vkQueueSubmit. It is all noted before the call is passed on, since another thread may see the work
/// finish before the call returns.
class Submission {
public:
    Submission(Device& device, Queue& queue)
        : device_(device),
          queue_(queue),
          first_batch_(queue.submitted + 1),
          timed_(is_reporting() && pertoken_private_times_ops()) {}

    void begin_batch() { ++queue_.submitted; }

    void add_buffer(const Locked& lock, VkCommandBuffer handle) {
        Recording* recording = recording_of(lock, device_, handle);
        if (recording == nullptr) return counts_.add({.untimed = 1, .reason = Reason::no_memory});
        counts_.add(recording->counts);
        if (recording->counts.waits_for_event) gated_ = queue_.submitted;
        add_recording(lock, *recording, {recording, {}});
    }

    void add_wait(VkSemaphore semaphore, uint64_t value) {
        const auto provides = [&](const Signal& each) {
            return each.handle == key_of(semaphore) && each.value >= value;
        };
        if (value != 0 && std::ranges::none_of(device_.signals, provides)) gated_ = queue_.submitted;
        const Signal* latest = nullptr;
        for (const Signal& each : device_.signals) {
            if (each.handle == key_of(semaphore) && each.value <= value && each.queue != &queue_) latest = &each;
        }
        if (latest == nullptr || device_.dependencies.size() == most_signals) return;
        static_cast<void>(device_.dependencies.push({&queue_, queue_.submitted, *latest}));
    }

    /// A fence or a binary semaphore means only its latest signal, and a timeline's values only rise.
    void add_signal(uint64_t handle, uint64_t value) {
        if (handle == 0) return;
        Vec<Signal>& signals = device_.signals;
        const Signal* oldest = signals.size() == most_signals ? signals.begin() : nullptr;
        erase_if(signals,
                 [&](const Signal& each) { return &each == oldest || (each.handle == handle && each.value >= value); });
        static_cast<void>(signals.push({handle, value, &queue_, queue_.submitted}));
    }

    /// Call once all batches are added. Only from here on may this submission count as gated: it was not queued before,
    /// so it could not have blocked a read of earlier timestamps.
    void close() { queue_.gated = std::max(queue_.gated, gated_); }

    void conclude(VkResult result) {
        const Ticks returned = ticks_now();
        const bool queued = result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST;
        if (!queued) withdraw(Locked{device_.mutex}, device_, queue_, first_batch_);
        if (queued && has_executions_) {
            const Locked lock{device_.mutex};
            for (Execution& execution : device_.executions) {
                if (execution.queue == &queue_ && execution.batch >= first_batch_) execution.submit = returned;
            }
        }
        if (queued && is_reporting()) report(returned);
        groups_.release();
        check_for_loss(device_, result);
    }

private:
    void add_recording(const Locked& lock, const Recording& primary, Secondary part) {
        Recording& recording = *part.recording;
        if (++recording.submissions == 2 && &recording == &primary) store_relaxed(device_.resubmits, true);
        for (const pertoken_site group : recording.groups) {
            if (!groups_.push(group)) pertoken_private_lose(Loss::table_full, 1);
        }
        if (!recording.ops.empty()) add_execution(lock, primary, part);
        for (const Secondary& inner : recording.secondaries) {
            add_recording(lock, primary, {inner.recording, inner.label.id != 0 ? inner.label : part.label});
        }
    }

    void add_execution(const Locked& lock, const Recording& primary, Secondary part) {
        Recording& recording = *part.recording;
        const bool lost = load_relaxed(device_.lost);
        collect_before_reuse(lock, device_, recording);
        for (const QueryBlock& block : recording.resets_on_host ? recording.blocks.span() : std::span<QueryBlock>{}) {
            device_.host_reset(device_.handle, block.pool, block.first, QueryBlock::queries);
        }
        if (!timed_) return;
        const bool had_unread_work =
            std::ranges::find(device_.executions, &queue_, &Execution::queue) != device_.executions.end();
        if (lost || !device_.executions.push({&recording, &primary, part.label, &queue_, queue_.submitted, launch_})) {
            return counts_.add(
                {.untimed = recording.ops.size(), .reason = lost ? Reason::device_lost : Reason::no_memory});
        }
        ++recording.references;
        has_executions_ = true;
        if (had_unread_work) return;
        pertoken_private_queue_pending_since(track_of(lock, device_, queue_), launch_.at);
        calibrate(lock, device_, queue_);
    }

    void report(Ticks returned) const {
        count_at(launch_, PERTOKEN_COUNT_COMMITS, 1);
        count_at(launch_, PERTOKEN_COUNT_DISPATCHES, counts_.dispatches);
        count_at(launch_, PERTOKEN_COUNT_BARRIERS, counts_.barriers);
        if (counts_.copies != 0) count_at(launch_, copies_count(), counts_.copies);
        if (timed_ && counts_.untimed != 0) report_untimed(counts_.reason, launch_, counts_.untimed);
        for (const pertoken_site group : groups_) {
            const Interval label{.site = group, .begin = launch_.at, .end = returned, .in_flight = true};
            pertoken_private_record_interval(&label);
        }
    }

    Device& device_;
    Queue& queue_;
    const uint64_t first_batch_;
    const bool timed_;
    const Origin launch_ = pertoken_private_origin();
    WorkCounts counts_{};
    Vec<pertoken_site> groups_;
    uint64_t gated_ = 0;
    bool has_executions_ = false;
};

void add_batch(const Locked& lock, Submission& submission, const VkSubmitInfo& batch) {
    const auto* given =
        find_in_chain<VkTimelineSemaphoreSubmitInfo>(batch.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    const VkTimelineSemaphoreSubmitInfo timeline = given != nullptr ? *given : VkTimelineSemaphoreSubmitInfo{};
    // Binary semaphores need no values.
    const auto value_at = [](uint32_t i, const uint64_t* values, uint32_t count) {
        return values != nullptr && i < count ? values[i] : 0;
    };
    for (uint32_t i = 0; i < batch.waitSemaphoreCount; ++i) {
        submission.add_wait(batch.pWaitSemaphores[i],
                            value_at(i, timeline.pWaitSemaphoreValues, timeline.waitSemaphoreValueCount));
    }
    for (uint32_t i = 0; i < batch.commandBufferCount; ++i) submission.add_buffer(lock, batch.pCommandBuffers[i]);
    for (uint32_t i = 0; i < batch.signalSemaphoreCount; ++i) {
        submission.add_signal(key_of(batch.pSignalSemaphores[i]),
                              value_at(i, timeline.pSignalSemaphoreValues, timeline.signalSemaphoreValueCount));
    }
}

void add_batch(const Locked& lock, Submission& submission, const VkSubmitInfo2& batch) {
    for (const auto& wait : std::span{batch.pWaitSemaphoreInfos, batch.waitSemaphoreInfoCount}) {
        submission.add_wait(wait.semaphore, wait.value);
    }
    for (const auto& buffer : std::span{batch.pCommandBufferInfos, batch.commandBufferInfoCount}) {
        submission.add_buffer(lock, buffer.commandBuffer);
    }
    for (const auto& signal : std::span{batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount}) {
        // A signal at an earlier stage may come before the last timestamp is written.
        if ((signal.stageMask & (VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_2_BOTTOM_OF_PIPE_BIT)) != 0) {
            submission.add_signal(key_of(signal.semaphore), signal.value);
        }
    }
}

template <auto Call, class Batch>
VkResult submit(VkQueue handle, uint32_t count, const Batch* batches, VkFence fence) {
    Device& device = device_of(handle);
    // Once active, a device is followed even while pertoken is off: its buffers may hold timestamps.
    const bool followed = is_watched(device) || load_relaxed(device.active);
    Queue* queue = followed ? queue_of(Locked{device.mutex}, device, handle) : nullptr;
    if (queue == nullptr) return (device.next.*Call)(handle, count, batches, fence);

    spin.end();
    std::optional<pertoken::Span> span;
    if (is_reporting()) span.emplace(PERTOKEN_SITE(encode, "submit"));
    Submission submission{device, *queue};
    {
        const Locked lock{device.mutex};
        for (const Batch& batch : std::span{batches, count}) {
            submission.begin_batch();
            add_batch(lock, submission, batch);
        }
        if (count == 0 && fence != VK_NULL_HANDLE) submission.begin_batch();
        submission.add_signal(key_of(fence), 0);
        submission.close();
    }
    const VkResult result = (device.next.*Call)(handle, count, batches, fence);
    span.reset();
    submission.conclude(result);
    return result;
}

}  // namespace

PFN_vkVoidFunction submit_hook(const char* name) {
    return find_hook(name, {PERTOKEN_HOOK_AS(QueueSubmit, submit), PERTOKEN_HOOK_AS(QueueSubmit2, submit),
                            PERTOKEN_HOOK_AS(QueueSubmit2KHR, submit)});
}

}  // namespace ptk::vulkan
