#include "vulkan/read_timestamps.hpp"

#include <algorithm>
#include <utility>

#include "core/devices/buffer_timeline.hpp"

namespace ptk::vulkan {
namespace {

bool is_before(const QueryBlock& a, const QueryBlock& b) {
    return std::pair{key_of(a.pool), a.first} < std::pair{key_of(b.pool), b.first};
}

/// Fills device.ticks with each op's start and end. One that is not available is 0, and so invalid.
bool gather_ticks(Device& device, const Recording& recording) {
    if (!device.ticks.resize(recording.ops.size() * 2)) return false;
    const QueryResult* results = nullptr;
    for (size_t i = 0; i < device.ticks.size(); ++i, ++results) {
        if (i % QueryBlock::queries == 0) {
            const QueryBlock* block =
                std::ranges::lower_bound(device.read_blocks, recording.blocks[i / QueryBlock::queries], is_before);
            results = &device.results[static_cast<size_t>(block - device.read_blocks.begin()) * QueryBlock::queries];
        }
        device.ticks[i] = results->available != 0 ? results->ticks : 0;
    }
    return true;
}

/// Without calibration, a queue's clock is estimated from what must be true: work starts after its launch, and ends
/// before the host sees it finish. The estimate is kept for as long as that holds, so the gaps between buffers are
/// measured too.
void estimate_clock(Queue& queue, const BufferTimeline& timeline, size_t first, int64_t launch_ns,
                    int64_t finished_ns) {
    const TickPair pair = timeline.pair(first);
    const int64_t lead_ns = timeline.offsets(first).begin_ns;
    const int64_t placed_ns = queue.clock.to_host_ns(pair.begin, launch_ns) - lead_ns;
    const int64_t start_ns = std::max(launch_ns, std::min(placed_ns, finished_ns - timeline.span_ns()));
    if (!queue.clock.is_calibrated()) {
        pertoken_detail_note(
            "This Vulkan device cannot calibrate its clock. Ops and the gaps between them are measured, but work is "
            "taken to start as early as it could, so some launch latency is missing from gap.");
    } else if (start_ns == placed_ns) {
        return;
    }
    queue.clock = DeviceClock{queue.clock.counter()};
    queue.clock.calibrate(pair.begin, start_ns + lead_ns);
}

}  // namespace

void calibrate(const Locked& /*lock*/, const Device& device, Queue& queue) {
    constexpr uint64_t close_enough_ns = 2'000;
    constexpr int tries = 4;
    if (!device.calibrates || !queue.clock.wants_pair(monotonic_ns())) return;
    constexpr auto type = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT;
    constexpr std::array<VkCalibratedTimestampInfoEXT, 2> clocks{
        {{type, nullptr, VK_TIME_DOMAIN_DEVICE_EXT}, {type, nullptr, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT}}};
    std::array<uint64_t, 2> best{};
    uint64_t least_ns = UINT64_MAX;
    for (int i = 0; i < tries && least_ns > close_enough_ns; ++i) {
        std::array<uint64_t, 2> readings{};
        uint64_t deviation_ns = 0;
        const VkResult result =
            device.next.GetCalibratedTimestampsEXT(device.handle, 2, clocks.data(), readings.data(), &deviation_ns);
        if (result != VK_SUCCESS || deviation_ns >= least_ns) continue;
        least_ns = deviation_ns;
        best = readings;
    }
    if (least_ns != UINT64_MAX) queue.clock.calibrate(best[0], static_cast<int64_t>(best[1]));
}

Reason read_queries(const Locked& /*lock*/, Device& device) {
    Vec<QueryBlock>& blocks = device.read_blocks;
    blocks.clear();
    for (const Execution& execution : device.executions) {
        for (const QueryBlock& block : execution.recording->blocks) {
            if (execution.finished_ns != 0 && !blocks.push(block)) return Reason::no_memory;
        }
    }
    std::ranges::sort(blocks, is_before);
    device.results.clear();
    if (!device.results.resize(blocks.size() * QueryBlock::queries)) return Reason::no_memory;
    for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
        const QueryBlock& block = blocks[first];
        uint32_t count = 0;
        for (; end < blocks.size() && blocks[end].pool == block.pool && blocks[end].first == block.first + count;
             ++end) {
            count += QueryBlock::queries;
        }
        const VkResult status =
            device.next.GetQueryPoolResults(device.handle, block.pool, block.first, count, count * sizeof(QueryResult),
                                            &device.results[first * QueryBlock::queries], sizeof(QueryResult),
                                            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
        if (status < 0) return status == VK_ERROR_DEVICE_LOST ? Reason::device_lost : Reason::unreadable;
    }
    return Reason::none;
}

void record_execution(const Locked& lock, Device& device, const Execution& execution, const HostClock& host) {
    const Recording& recording = *execution.recording;
    if (!gather_ticks(device, recording) || !device.sized_ops.resize(recording.ops.size())) {
        return report_untimed(Reason::no_memory, execution.launch, recording.ops.size());
    }
    Queue& queue = *execution.queue;
    const BufferTimeline timeline{queue.clock.counter(), device.ticks.span(), 0};
    if (timeline.invalid_ops() != 0) pertoken_private_lose(Loss::invalid_timestamp, timeline.invalid_ops());
    if (!timeline.has_times()) return report_untimed(Reason::unreadable, execution.launch, 0);

    size_t first = 0;
    while (!timeline.is_valid(first)) ++first;
    const int64_t launch_ns = host.to_ns(execution.launch.at);
    calibrate(lock, device, queue);
    if (!device.calibrates || !queue.clock.is_calibrated()) {
        estimate_clock(queue, timeline, first, launch_ns, execution.finished_ns);
    }

    // An op with invalid timestamps is recorded with no duration, at a time when the buffer was running anyway.
    const int64_t running_ns = queue.clock.to_host_ns(timeline.pair(first).begin, launch_ns);
    for (size_t i = 0; i < timeline.ops(); ++i) {
        SizedOp& sized = device.sized_ops[i] = {{running_ns, running_ns}};
        if (!timeline.is_valid(i)) continue;
        sized = {queue.clock.to_host(timeline.pair(i), launch_ns), recording.ops[i].shape.bytes};
        sized.overlaps = i != 0 && timeline.is_valid(i - 1) &&
                         recording.ops[i].barriers_before == recording.ops[i - 1].barriers_before;
    }
    share_overlapped_time({device.sized_ops.data(), timeline.ops()});
    std::array<DeviceOp, QueryBlock::ops> batch;
    size_t held = 0;
    for (size_t i = 0; i < timeline.ops(); ++i) {
        const TimedOp& op = recording.ops[i];
        const bool valid = timeline.is_valid(i);
        const HostSpan span = device.sized_ops[i].span;
        batch[held++] = {.site = op.takes_label && execution.label.id != 0 ? execution.label : op.site,
                         .queue = queue.track,
                         .launch = execution.launch,
                         .submit = execution.submit,
                         .begin = host.to_ticks(span.begin_ns),
                         .end = host.to_ticks(span.end_ns),
                         .shape = valid ? op.shape : Shape{}};
        if (held != batch.size() && i + 1 != timeline.ops()) continue;
        pertoken_private_record_device_ops(batch.data(), held);
        held = 0;
    }
}

}  // namespace ptk::vulkan
