// Uses Vulkan in the ways that its arguments name, each for twelve steps, and prints a digest of what was computed.
#include <unistd.h>

#include <map>
#include <pertoken/pertoken.hpp>
#include <string>

#include "gpu.hpp"

namespace {

constexpr int steps = 12;
constexpr VkCommandBufferUsageFlags once = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
constexpr VkCommandBufferUsageFlags simultaneous = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
constexpr useconds_t stall_us = 20'000;

template <class Body>
void each_step(Body body) {
    for (int i = 0; i < steps; ++i) {
        const pertoken::Step step{pertoken::Phase::decode};
        body();
    }
}

template <class Commands>
void record_each_step(const Gpu& gpu, VkCommandBufferUsageFlags usage, Commands commands) {
    each_step([&] {
        VkCommandBuffer buffer = Gpu::record(gpu.allocate(), usage, commands);
        gpu.run(buffer);
        gpu.free(buffer);
    });
}

auto two_ops(const Gpu& gpu) {
    return [&gpu](VkCommandBuffer buffer) {
        gpu.work(buffer, "first");
        gpu.work(buffer, "second");
    };
}

void scaled(const Gpu& gpu) {
    record_each_step(gpu, once, [&](VkCommandBuffer buffer) {
        for (const uint32_t factor : {1, 2, 4}) gpu.work(buffer, (std::to_string(factor) + "x").c_str(), 500 * factor);
    });
}

/// The device stops between two ops until the host, having seen it get there, has slept.
void stalled(const Gpu& gpu) {
    const VkEventCreateInfo info{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    each_step([&] {
        VkEvent reached{};
        VkEvent released{};
        check(vkCreateEvent(gpu.device, &info, nullptr, &reached));
        check(vkCreateEvent(gpu.device, &info, nullptr, &released));
        VkCommandBuffer commands = Gpu::record(gpu.allocate(), once, [&](VkCommandBuffer buffer) {
            gpu.work(buffer, "first");
            vkCmdSetEvent(buffer, reached, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
            vkCmdWaitEvents(buffer, 1, &released, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                            nullptr, 0, nullptr, 0, nullptr);
            gpu.work(buffer, "second");
        });
        gpu.submit(commands, gpu.fence);
        while (vkGetEventStatus(gpu.device, reached) == VK_EVENT_RESET) usleep(100);
        usleep(stall_us);
        check(vkSetEvent(gpu.device, released));
        gpu.wait();
        gpu.free(commands);
        vkDestroyEvent(gpu.device, reached, nullptr);
        vkDestroyEvent(gpu.device, released, nullptr);
    });
}

/// Two dispatches, three copies or fills, five barriers and an allocation.
void mixed(const Gpu& gpu) {
    record_each_step(gpu, once, [&](VkCommandBuffer buffer) {
        gpu.destroy(gpu.make_buffer(0));
        const VkBufferCopy all{0, 0, Gpu::bytes};
        vkCmdCopyBuffer(buffer, gpu.words.handle, gpu.staging.handle, 1, &all);
        Gpu::barrier(buffer);
        vkCmdCopyBuffer(buffer, gpu.staging.handle, gpu.words.handle, 1, &all);
        Gpu::barrier(buffer);
        vkCmdFillBuffer(buffer, gpu.words.handle, 0, 64, 7);
        Gpu::barrier(buffer);
        gpu.work(buffer, nullptr);
        gpu.begin_label(buffer, "layer 3");
        gpu.work(buffer, "a \"label\"\n</script>");
        gpu.end_label(buffer);
    });
}

void resubmitted(const Gpu& gpu) {
    VkCommandBuffer buffer = Gpu::record(gpu.allocate(), 0, two_ops(gpu));
    each_step([&] { gpu.run(buffer); });
}

/// Its buffer has the layer's timestamps by the time that it says it takes its own.
void self_timed(const Gpu& gpu) {
    VkCommandBuffer buffer = Gpu::record(gpu.allocate(), 0, two_ops(gpu));
    pertoken_queue_create("own", "own");
    each_step([&] { gpu.run(buffer); });
}

/// The first op has its label from the primary buffer.
void secondaries(const Gpu& gpu, VkCommandBufferUsageFlags usage, int executions) {
    VkCommandBuffer secondary = Gpu::record(gpu.allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY), usage,
                                            [&](VkCommandBuffer buffer) { gpu.work(buffer, nullptr); });
    record_each_step(gpu, once, [&](VkCommandBuffer buffer) {
        gpu.begin_label(buffer, "first");
        for (int i = 0; i < executions; ++i) vkCmdExecuteCommands(buffer, 1, &secondary);
        gpu.end_label(buffer);
        gpu.work(buffer, "second");
    });
}

void pending_twice(const Gpu& gpu) {
    VkCommandBuffer buffer = Gpu::record(gpu.allocate(), simultaneous, two_ops(gpu));
    each_step([&] {
        gpu.submit(buffer, nullptr);
        gpu.run(buffer);
    });
}

/// Two batches of vkQueueSubmit2. The second waits for the host, which first waits for the first.
void gated(const Gpu& gpu) {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore timeline{};
    check(vkCreateSemaphore(gpu.device, &info, nullptr, &timeline));
    const auto submit = [&](VkCommandBuffer buffer, uint64_t after) {
        const VkSemaphoreSubmitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, timeline, after,
                                         VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
        VkSemaphoreSubmitInfo signal = wait;
        ++signal.value;
        const VkCommandBufferSubmitInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, buffer};
        const VkSubmitInfo2 batch{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 1, &wait, 1, &commands, 1, &signal};
        check(vkQueueSubmit2(gpu.queue, 1, &batch, nullptr));
    };
    const auto wait_for = [&](uint64_t value) {
        const VkSemaphoreWaitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &value};
        check(vkWaitSemaphores(gpu.device, &wait, UINT64_MAX));
    };
    VkCommandBuffer first = Gpu::record(gpu.allocate(), 0, [&](VkCommandBuffer each) { gpu.work(each, "first"); });
    VkCommandBuffer second = Gpu::record(gpu.allocate(), 0, [&](VkCommandBuffer each) { gpu.work(each, "second"); });
    uint64_t value = 0;
    each_step([&] {
        submit(first, value);
        submit(second, value + 2);
        wait_for(value + 1);
        const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline, value + 2};
        check(vkSignalSemaphore(gpu.device, &signal));
        wait_for(value += 3);
    });
    check(vkQueueWaitIdle(gpu.queue));
    vkDestroySemaphore(gpu.device, timeline, nullptr);
}

/// Polls the fence a hundred times before it has submitted anything, so that every step has a spin.
void spinning(const Gpu& gpu) {
    VkCommandBuffer buffer = Gpu::record(gpu.allocate(), 0, two_ops(gpu));
    each_step([&] {
        gpu.submit(buffer, nullptr);
        for (int i = 0; i < 100; ++i) check(vkGetFenceStatus(gpu.device, gpu.fence));
        check(vkQueueSubmit(gpu.queue, 0, nullptr, gpu.fence));
        while (vkGetFenceStatus(gpu.device, gpu.fence) == VK_NOT_READY) usleep(50);
        check(vkResetFences(gpu.device, 1, &gpu.fence));
    });
}

/// Nothing is waited for until every step has ended.
void ahead(const Gpu& gpu) {
    each_step([&] { gpu.submit(Gpu::record(gpu.allocate(), once, two_ops(gpu)), nullptr); });
}

/// A fill on a second queue, which only the first queue waits for. It ends with no last wait for the device.
void uploaded(const Gpu& gpu) {
    VkQueue second{};
    vkGetDeviceQueue(gpu.device, 0, 1, &second);
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    VkSemaphore filled{};
    check(vkCreateSemaphore(gpu.device, &info, nullptr, &filled));
    VkCommandBuffer fill = Gpu::record(
        gpu.allocate(), once, [&](VkCommandBuffer buffer) { vkCmdFillBuffer(buffer, gpu.words.handle, 0, 64, 7); });
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkSubmitInfo upload{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &fill, 1, &filled};
    const VkSubmitInfo wait{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 1, &filled, &all};
    check(vkQueueSubmit(second, 1, &upload, nullptr));
    check(vkQueueSubmit(gpu.queue, 1, &wait, nullptr));
    record_each_step(gpu, once, two_ops(gpu));
    std::exit(0);
}

/// No steps: each pass has a label on the queue and another in its buffer.
void unmarked(const Gpu& gpu) {
    VkCommandBuffer commands = Gpu::record(gpu.allocate(), 0, [&](VkCommandBuffer buffer) {
        gpu.begin_label(buffer, "token");
        two_ops(gpu)(buffer);
        gpu.end_label(buffer);
    });
    for (int i = 0; i < steps; ++i) {
        const VkDebugUtilsLabelEXT label = Gpu::label_info("frame");
        gpu.function<PFN_vkQueueBeginDebugUtilsLabelEXT>("vkQueueBeginDebugUtilsLabelEXT")(gpu.queue, &label);
        gpu.run(commands);
        gpu.function<PFN_vkQueueEndDebugUtilsLabelEXT>("vkQueueEndDebugUtilsLabelEXT")(gpu.queue);
    }
}

/// No steps, and labels that name no op: one around a fill, and one around a secondary buffer that has its own.
void wrapped(const Gpu& gpu) {
    VkCommandBuffer secondary = Gpu::record(gpu.allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY), 0,
                                            [&](VkCommandBuffer buffer) { gpu.work(buffer, "first"); });
    VkCommandBuffer commands = Gpu::record(gpu.allocate(), 0, [&](VkCommandBuffer buffer) {
        gpu.begin_label(buffer, "input");
        vkCmdFillBuffer(buffer, gpu.staging.handle, 0, 64, 7);
        gpu.end_label(buffer);
        gpu.begin_label(buffer, "token");
        vkCmdExecuteCommands(buffer, 1, &secondary);
        gpu.end_label(buffer);
    });
    for (int i = 0; i < steps; ++i) gpu.run(commands);
}

void no_compute(const Gpu& gpu) {
    gpu.run(Gpu::record(gpu.allocate(), once,
                        [&](VkCommandBuffer buffer) { vkCmdFillBuffer(buffer, gpu.words.handle, 0, 64, 7); }));
}

void long_buffer(const Gpu& gpu) {
    record_each_step(gpu, once, [&](VkCommandBuffer buffer) {
        for (int i = 0; i < 35; ++i) two_ops(gpu)(buffer);
    });
}

}  // namespace

int main(int count, char** arguments) {
    const std::map<std::string, void (*)(const Gpu&)> ways{
        {"plain", [](const Gpu& gpu) { record_each_step(gpu, once, two_ops(gpu)); }},
        {"reusable", [](const Gpu& gpu) { record_each_step(gpu, 0, two_ops(gpu)); }},
        {"scaled", scaled},
        {"stalled", stalled},
        {"mixed", mixed},
        {"long", long_buffer},
        {"resubmitted", resubmitted},
        {"self-timed", self_timed},
        {"secondary", [](const Gpu& gpu) { secondaries(gpu, 0, 1); }},
        {"secondary-twice", [](const Gpu& gpu) { secondaries(gpu, simultaneous, 2); }},
        {"pending-twice", pending_twice},
        {"gated", gated},
        {"spinning", spinning},
        {"ahead", ahead},
        {"uploaded", uploaded},
        {"unmarked", unmarked},
        {"wrapped", wrapped},
        {"no-compute", no_compute},
    };
    for (const std::string way : std::vector(arguments + 1, arguments + count)) {
        // Only one way needs more than the first Vulkan.
        Gpu gpu{way == "gated" ? VK_API_VERSION_1_3 : VK_API_VERSION_1_0};
        if (way != "no-compute") gpu.make_pipeline(std::getenv("UNNAMED") != nullptr ? nullptr : "stir");
        ways.at(way)(gpu);
    }
}
