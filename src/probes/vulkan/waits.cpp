// The program's waits and polls. They are time on the line sync, and they tell the layer what has finished.
#include <algorithm>
#include <pertoken/pertoken.hpp>

#include "vulkan/results.hpp"
#include "vulkan/spins.hpp"

namespace ptk::vulkan {
namespace {

void note_poll(const Device& device, bool ready) {
    spin.note_poll(PERTOKEN_SITE(sync, "spin on device").handle(), ready, device.graphs != nullptr);
}

/// Runs `call`, which is a poll unless it `blocks`. If it succeeds, `finish` notes what is now known to be complete.
template <class Site, class Call, class Finish>
VkResult wait(Device& device, const Site& site, bool blocks, Call call, Finish finish) {
    if (!is_watched(device) && !load_relaxed(device.active)) return call();
    pertoken_span span{};
    if (blocks) {
        spin.end();
        if (is_reporting()) span = pertoken_span_begin(site.handle());
    }
    const VkResult result = call();
    if (blocks) {
        pertoken_span_end(span);
    } else if (is_reporting()) {
        note_poll(device, result <= VK_SUCCESS);
    }
    check_for_loss(device, result);
    if (result != VK_SUCCESS) return result;
    const Locked lock{device.mutex};
    finish(lock);
    collect(lock, device);
    return result;
}

VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t timeout_ns) {
    Device& device = device_of(handle);
    return wait(
        device, PERTOKEN_SITE(sync, "wait for fence"), timeout_ns != 0,
        [&] { return device.next.WaitForFences(handle, count, fences, all, timeout_ns); },
        [&](const Locked& lock) {
            for (VkFence fence : std::span{fences, count}) {
                if (all != VK_FALSE || count == 1 || device.next.GetFenceStatus(handle, fence) == VK_SUCCESS) {
                    finish_signalled(lock, device, key_of(fence), 0);
                }
            }
        });
}

VkResult poll_fence(VkDevice handle, VkFence fence) {
    Device& device = device_of(handle);
    return wait(
        device, pertoken::Site{}, false, [&] { return device.next.GetFenceStatus(handle, fence); },
        [&](const Locked& lock) { finish_signalled(lock, device, key_of(fence), 0); });
}

template <auto Call>
VkResult wait_for_semaphores(VkDevice handle, const VkSemaphoreWaitInfo* info, uint64_t timeout_ns) {
    Device& device = device_of(handle);
    return wait(
        device, PERTOKEN_SITE(sync, "wait for semaphore"), timeout_ns != 0,
        [&] { return (device.next.*Call)(handle, info, timeout_ns); },
        [&](const Locked& lock) {
            if ((info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) != 0 && info->semaphoreCount > 1) return;
            for (uint32_t i = 0; i < info->semaphoreCount; ++i) {
                finish_signalled(lock, device, key_of(info->pSemaphores[i]), info->pValues[i]);
            }
        });
}

/// Which value the program wants is not known, so a poll that finds none of its work finished counts as not ready.
template <auto Call>
VkResult poll_semaphore(VkDevice handle, VkSemaphore semaphore, uint64_t* value) {
    Device& device = device_of(handle);
    const VkResult result = (device.next.*Call)(handle, semaphore, value);
    check_for_loss(device, result);
    if (result != VK_SUCCESS || !load_relaxed(device.active)) return result;
    const Locked lock{device.mutex};
    const auto owed = [&] { return std::ranges::count(device.signals, key_of(semaphore), &Signal::handle); };
    const auto before = owed();
    finish_signalled(lock, device, key_of(semaphore), *value);
    if (is_reporting()) note_poll(device, before == 0 || owed() != before);
    collect(lock, device);
    return result;
}

VkResult poll_event(VkDevice handle, VkEvent event) {
    Device& device = device_of(handle);
    const VkResult result = device.next.GetEventStatus(handle, event);
    if (is_watched(device)) note_poll(device, result != VK_EVENT_RESET);
    check_for_loss(device, result);
    return result;
}

VkResult wait_for_queue(VkQueue handle) {
    Device& device = device_of(handle);
    return wait(
        device, PERTOKEN_SITE(sync, "wait for queue"), true, [&] { return device.next.QueueWaitIdle(handle); },
        [&](const Locked& lock) {
            if (Queue* queue = queue_of(lock, device, handle)) finish_batches(lock, device, *queue, queue->submitted);
        });
}

VkResult wait_for_device(VkDevice handle) {
    Device& device = device_of(handle);
    return wait(
        device, PERTOKEN_SITE(sync, "wait for device"), true, [&] { return device.next.DeviceWaitIdle(handle); },
        [&](const Locked& lock) { finish_all(lock, device); });
}

}  // namespace

PFN_vkVoidFunction wait_hook(const char* name) {
    return find_hook(name, {
                               PERTOKEN_HOOK(WaitForFences, wait_for_fences),
                               PERTOKEN_HOOK(GetFenceStatus, poll_fence),
                               PERTOKEN_HOOK_AS(WaitSemaphores, wait_for_semaphores),
                               PERTOKEN_HOOK_AS(WaitSemaphoresKHR, wait_for_semaphores),
                               PERTOKEN_HOOK_AS(GetSemaphoreCounterValue, poll_semaphore),
                               PERTOKEN_HOOK_AS(GetSemaphoreCounterValueKHR, poll_semaphore),
                               PERTOKEN_HOOK(GetEventStatus, poll_event),
                               PERTOKEN_HOOK(QueueWaitIdle, wait_for_queue),
                               PERTOKEN_HOOK(DeviceWaitIdle, wait_for_device),
                           });
}

}  // namespace ptk::vulkan
