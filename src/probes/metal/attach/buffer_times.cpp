#include "metal/attach/buffer_times.hpp"

#include <algorithm>
#include <array>
#include <pertoken/pertoken.hpp>

#include "common/once.hpp"
#include "core/platform/lock.hpp"
#include "runtime/devices/device_api.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void* _NSConcreteGlobalBlock[];

namespace ptk::metal {
namespace {

struct Running {
    Object buffer;
    pertoken_queue queue;
    Origin origin;
};

struct KnownQueue {
    Object object;
    pertoken_queue queue;
};

constinit Mutex mutex;
/// Oldest first.
constinit std::array<Running, 1024> running{};
constinit size_t running_count = 0;
/// The first speaks for all of what is pending, and later queues than these share the last one's track.
constinit std::array<KnownQueue, 64> queues{};

pertoken_queue queue_of(Object buffer) {
    auto* const object = send<Object>(buffer, "commandQueue");
    for (KnownQueue& known : queues) {
        if (known.object == nullptr) {
            const AutoreleasePool pool;
            const char* device = text_of(send<Object>(send<Object>(buffer, "device"), "name"));
            known = {object, pertoken_private_queue_register(device, "command queue")};
        }
        if (known.object == object) return known.queue;
    }
    return queues.back().queue;
}

void on_completed(const void* /*block*/, Object buffer) {
    const auto begin = send<double>(buffer, "GPUStartTime");
    const auto end = send<double>(buffer, "GPUEndTime");
    const bool has_completed = send<UInteger>(buffer, "status") == status_completed;
    const Locked lock{mutex};
    auto* const last = running.begin() + running_count;
    auto* const found = std::ranges::find(running.begin(), last, buffer, &Running::buffer);
    if (found == last) return;
    // In seconds of the clock that monotonic_ns() reads. A buffer that held no work may have none.
    if (has_completed && begin > 0 && end >= begin) {
        const HostClock clock = pertoken_private_host_clock();
        const DeviceOp op{.site = PERTOKEN_SITE(op, "command buffer").handle(),
                          .queue = found->queue,
                          .launch = found->origin,
                          .submit = found->origin.at,
                          .begin = clock.to_ticks(whole_ns(begin * 1e9)),
                          .end = clock.to_ticks(whole_ns(end * 1e9))};
        pertoken_private_record_device_ops(&op, 1);
    } else if (!has_completed) {
        pertoken_private_lose(Loss::missed_op, 1);
        pertoken_private_record_untimed(&found->origin);
        pertoken_detail_note("A Metal command buffer failed.");
    }
    std::copy(found + 1, last, found);
    pertoken_private_queue_pending_since(queues[0].queue,
                                         --running_count != 0 ? running[0].origin.at : nothing_pending);
}

/// A block that captures nothing, as Clang's ABI for blocks lays it out. Copying it gives the same one.
struct GlobalBlock {
    struct Descriptor {
        unsigned long reserved;
        unsigned long bytes;
    };
    void* type;
    int flags;
    int reserved;
    void (*invoke)(const void* block, Object buffer);
    const Descriptor* descriptor;
};
constexpr int block_is_global = 1 << 28;
constexpr GlobalBlock::Descriptor descriptor{0, sizeof(GlobalBlock)};
constinit GlobalBlock handler{_NSConcreteGlobalBlock, block_is_global, 0, on_completed, &descriptor};

bool add_running(Object buffer) {
    const Locked lock{mutex};
    const Origin origin = pertoken_private_origin();
    if (running_count == running.size()) {
        pertoken_private_lose(Loss::missed_op, 1);
        pertoken_private_record_untimed(&origin);
        return false;
    }
    running[running_count] = {buffer, queue_of(buffer), origin};
    if (running_count++ == 0) pertoken_private_queue_pending_since(queues[0].queue, origin.at);
    return true;
}

}  // namespace

void time_buffer(Object buffer) {
    if (!pertoken_private_times_ops() || pertoken_private_engine_times_ops()) return;
    // A buffer that is committed twice is the program's fault, which Metal is left to report.
    if (send<UInteger>(buffer, "status") >= status_committed || !add_running(buffer)) return;
    static constinit probe::Once said;
    if (said.first())
        pertoken_detail_note("On Metal, ops are timed by command buffer: each op here is a whole buffer.");
    send(buffer, "addCompletedHandler:", static_cast<void*>(&handler));
}

void forget_buffers() {
    mutex.reset_in_child();
    running_count = 0;
}

}  // namespace ptk::metal
