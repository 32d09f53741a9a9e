#include "program.hpp"

namespace moe {
namespace {

constexpr uint32_t workgroup_size = 64;

}  // namespace

Program::Program(const Gpu& gpu, pertoken::Queue queue, std::span<const Op> ops, bool timed)
    : gpu_(gpu),
      queue_(queue),
      ops_(ops),
      ticks_(ops.size() + 1),
      pairs_(2 * ops.size()),
      bytes_(ops.size()),
      flops_(ops.size()) {
    for (const Op& op : ops) sites_.push_back(op.site.handle());
    if (timed) {
        const VkQueryPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                         .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                         .queryCount = static_cast<uint32_t>(ticks_.size())};
        check(vkCreateQueryPool(gpu.device, &pool, nullptr, &timestamps_), "vkCreateQueryPool");
    }
    const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = gpu.command_pool,
                                             .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                             .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(gpu.device, &buffer, &commands_), "vkAllocateCommandBuffers");
    record();
}

Program::~Program() {
    vkFreeCommandBuffers(gpu_.device, gpu_.command_pool, 1, &commands_);
    vkDestroyQueryPool(gpu_.device, timestamps_, nullptr);
}

void Program::record() const {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &begin), "vkBeginCommandBuffer");
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, gpu_.pipeline_layout, 0, 1, &gpu_.descriptors, 0,
                            nullptr);
    uint32_t stamps = 0;
    const auto stamp = [&] {
        if (timestamps_ == VK_NULL_HANDLE) return;
        vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, stamps++);
    };
    if (timestamps_ != VK_NULL_HANDLE) {
        vkCmdResetQueryPool(commands_, timestamps_, 0, static_cast<uint32_t>(ticks_.size()));
    }
    stamp();
    const VkMemoryBarrier written{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    for (const Op& op : ops_) {
        vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, gpu_.pipelines[static_cast<size_t>(op.kernel)]);
        vkCmdPushConstants(commands_, gpu_.pipeline_layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof op.arguments,
                           &op.arguments);
        vkCmdDispatch(commands_, op.invocations / workgroup_size, 1, 1);
        vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &written, 0,
                             nullptr, 0, nullptr);
        stamp();
    }
    check(vkEndCommandBuffer(commands_), "vkEndCommandBuffer");
}

void Program::run(uint32_t context) {
    const bool timed = timestamps_ != VK_NULL_HANDLE;
    pertoken::Span span{PERTOKEN_SITE(encode, "submit")};
    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkResetFences(gpu_.device, 1, &gpu_.fence), "vkResetFences");
    check(vkQueueSubmit(gpu_.queue, 1, &submit, gpu_.fence), "vkQueueSubmit");
    const pertoken::Ticks submitted = timed ? queue_.submitted() : pertoken::Ticks{};
    pertoken::count(pertoken::Count::commits);
    pertoken::count(pertoken::Count::dispatches, sites_.size());
    pertoken::count(pertoken::Count::barriers, sites_.size());

    span.lap(PERTOKEN_SITE(sync, "wait for fence"));
    check(vkWaitForFences(gpu_.device, 1, &gpu_.fence, VK_TRUE, UINT64_MAX), "vkWaitForFences");
    if (timed) report(submitted, context);
}

void Program::report(pertoken::Ticks submitted, uint32_t context) {
    check(vkGetQueryPoolResults(gpu_.device, timestamps_, 0, static_cast<uint32_t>(ticks_.size()),
                                ticks_.size() * sizeof(uint64_t), ticks_.data(), sizeof(uint64_t),
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "vkGetQueryPoolResults");
    // Each op waits for the one before, so one timestamp ends an op and starts the next.
    for (size_t i = 0; i < pairs_.size(); ++i) pairs_[i] = ticks_[(i + 1) / 2];
    for (size_t i = 0; i < ops_.size(); ++i) {
        const pertoken::OpWork work = ops_[i].work(context);
        bytes_[i] = work.bytes;
        flops_[i] = work.flops;
    }
    pertoken::BufferTimes times{sites_, pairs_};
    times.bytes = bytes_.data();
    times.flops = flops_.data();
    gpu_.describe_clock(times);
    times.submitted = submitted;
    queue_.report(times);
}

}  // namespace moe
