#include "cuda/inbox.hpp"

#include <cstdlib>
#include <utility>

#include "core/platform/lock.hpp"
#include "cuda/cupti.hpp"
#include "cuda/streams.hpp"

namespace ptk::cuda {
namespace {

constexpr size_t buffer_bytes = size_t{1} << 20;
constexpr size_t max_spare_buffers = 16;
constexpr size_t max_mail = size_t{1} << 20;

/// Guards all below. It is never held across a call into CUPTI, which holds locks of its own while it calls back.
constinit Mutex mutex;
constinit Mail inbox;
constinit Vec<uint8_t*> spare_buffers;  ///< zeroed
constinit pertoken_queue progress{};
constinit Ticks pending_since = nothing_pending;

void post_work(const Work& work) {
    const Locked lock{mutex};
    if (inbox.work.size() == max_mail || !inbox.work.push(work)) ++inbox.dropped;
}

/// False if the buffer ends in a record that is not whole.
bool read_buffer(uint8_t* buffer, size_t valid_bytes) {
    const int64_t now_ns = monotonic_ns();
    abi::Kind* record = nullptr;
    abi::Result result{};
    while ((result = cupti.cuptiActivityGetNextRecord(buffer, valid_bytes, &record)) == abi::Result::success) {
        if (*record == abi::Kind::device) {
            const auto& device = *reinterpret_cast<const abi::Device*>(record);
            describe_device(device.id, device.name, device.kilobytes_per_second * 1000);
        } else if (Work work; decode_work(record, work)) {
            work.arrived_ns = now_ns;
            post_work(work);
        }
    }
    return result == abi::Result::max_limit_reached;
}

void hold_steps_from(Ticks launch) {
    if (std::exchange(pending_since, launch) != launch) pertoken_private_queue_pending_since(progress, launch);
}

}  // namespace

void open_inbox() { progress = pertoken_private_queue_register("CUDA", "all streams"); }

void post_launch(const Launch& launch) {
    const Locked lock{mutex};
    if (inbox.launches.size() == max_mail || !inbox.launches.push(launch)) {
        pertoken_private_lose(Loss::table_full, 1);
        pertoken_private_record_untimed(&launch.origin);
    } else if (pending_since == nothing_pending) {
        hold_steps_from(launch.origin.at);
    }
}

void on_buffer_requested(uint8_t** buffer, size_t* bytes, size_t* most_records) {
    *buffer = nullptr;
    {
        const Locked lock{mutex};
        if (!spare_buffers.empty()) {
            *buffer = spare_buffers.back();
            spare_buffers.truncate(spare_buffers.size() - 1);
        }
    }
    // There is no limit on these, since refusing one can crash CUPTI before 12.9.
    if (*buffer == nullptr) *buffer = static_cast<uint8_t*>(std::calloc(1, buffer_bytes));
    *bytes = *buffer != nullptr ? buffer_bytes : 0;
    *most_records = 0;
}

void on_buffer_completed(void* context, uint32_t stream, uint8_t* buffer, size_t bytes, size_t valid_bytes) {
    const bool whole = buffer == nullptr || valid_bytes == 0 || read_buffer(buffer, valid_bytes);
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (buffer != nullptr) std::memset(buffer, 0, bytes);
    const Locked lock{mutex};
    inbox.dropped += dropped + !whole;
    if (buffer == nullptr || bytes != buffer_bytes || spare_buffers.size() == max_spare_buffers ||
        !spare_buffers.push(buffer)) {
        std::free(buffer);
    }
}

void take_mail(Mail& mail) {
    const Locked lock{mutex};
    std::swap(mail, inbox);
}

void report_pending_since(Ticks earliest) {
    const Locked lock{mutex};
    for (const Launch& launch : inbox.launches) earliest = earlier(earliest, launch.origin.at);
    hold_steps_from(earliest);
}

}  // namespace ptk::cuda
