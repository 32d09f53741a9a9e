// The calls of <pertoken/metal.h>. Samples become times on the host's clock here, and are handed in like any engine's.
#include <pertoken/metal.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/base/vec.hpp"
#include "core/devices/buffer_timeline.hpp"
#include "metal/sampler.hpp"
#include "runtime/probe_api/probe_api.hpp"

using namespace ptk;
using namespace ptk::metal;

// NOLINTBEGIN(readability-identifier-naming): the C ABI's names
struct pertoken_metal {
    Sampler sampler;
    pertoken_queue queue;
};

struct pertoken_metal_buffer {
    pertoken_metal* metal;
    const char* limitation;  ///< why it is timed whole, or null
    pertoken_ticks submitted;
    Vec<pertoken_site> ops;
    std::array<SampleBuffer*, max_sample_buffers> samples;
};
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr size_t ops_per_buffer = samples_per_buffer / 2;

struct Slot {
    Object samples = nullptr;
    UInteger first = 0;
};

Slot next_slot(pertoken_metal_buffer* buffer, pertoken_site op) {
    if (buffer == nullptr || buffer->limitation != nullptr) return {};
    const size_t index = buffer->ops.size() / ops_per_buffer;
    const size_t within = buffer->ops.size() % ops_per_buffer;
    SampleBuffer* samples = within != 0 ? buffer->samples[index] : buffer->metal->sampler.take();
    if (samples != nullptr) buffer->samples[index] = samples;
    if (samples != nullptr && buffer->ops.push(op)) return {samples->object, 2 * within};
    buffer->limitation = "Metal had no sample buffer to spare, so some command buffers are timed whole.";
    return {};
}

void attach(Object pass, const Slot& slot) {
    auto* attachment =
        send<Object>(send<Object>(pass, "sampleBufferAttachments"), "objectAtIndexedSubscript:", UInteger{0});
    send(attachment, "setSampleBuffer:", slot.samples);
    if (slot.samples == nullptr) return;
    send(attachment, "setStartOfEncoderSampleIndex:", slot.first);
    send(attachment, "setEndOfEncoderSampleIndex:", slot.first + 1);
}

/// Samples are read even if they will not be used, so that SampleBuffer::newest can tell next time that they are stale.
void resolve(const pertoken_metal_buffer& buffer, std::span<uint64_t> ticks) {
    for (size_t at = 0; at < ticks.size(); at += samples_per_buffer) {
        buffer.samples[at / samples_per_buffer]->resolve(
            ticks.subspan(at, std::min(samples_per_buffer, ticks.size() - at)));
    }
}

/// Turns valid pairs into nanoseconds on the host's clock, and the others into zeros. False if there are none.
bool place_on_host(std::span<uint64_t> ticks, const DeviceClock& clock, HostSpan whole) {
    const BufferTimeline timeline{clock.counter(), ticks, static_cast<uint64_t>(whole.end_ns - whole.begin_ns)};
    if (timeline.invalid_ops() == timeline.ops() || (!clock.is_calibrated() && !timeline.has_times())) return false;
    const int64_t now_ns = monotonic_ns();
    for (size_t op = 0; op < timeline.ops(); ++op) {
        HostSpan span;
        if (timeline.is_valid(op) && clock.is_calibrated()) {
            span = clock.to_host(timeline.pair(op), now_ns);
        } else if (timeline.is_valid(op)) {
            span = {whole.begin_ns + timeline.offsets(op).begin_ns, whole.begin_ns + timeline.offsets(op).end_ns};
        }
        ticks[2 * op] = static_cast<uint64_t>(span.begin_ns);
        ticks[2 * op + 1] = static_cast<uint64_t>(span.end_ns);
    }
    return true;
}

/// Metal gives these in seconds of the clock that monotonic_ns() reads. Both are 0 where they are not known.
HostSpan whole_time(Object command_buffer) {
    const auto begin = send<double>(command_buffer, "GPUStartTime");
    const auto end = send<double>(command_buffer, "GPUEndTime");
    return begin > 0 && end >= begin ? HostSpan{whole_ns(begin * 1e9), whole_ns(end * 1e9)} : HostSpan{};
}

void hand_in(const pertoken_metal_buffer& buffer, std::span<const pertoken_site> ops, std::span<const uint64_t> host_ns,
             HostSpan whole, pertoken_profile** profile) {
    const int64_t now_ns = monotonic_ns();
    const pertoken_buffer_times times{.size = sizeof(times),
                                      .op_count = ops.size(),
                                      .sites = ops.data(),
                                      .tick_count = host_ns.size(),
                                      .ticks = host_ns.data(),
                                      .ns_per_tick = 1,
                                      .busy_ns = static_cast<uint64_t>(whole.end_ns - whole.begin_ns),
                                      .submitted = buffer.submitted,
                                      .calibration_ticks = static_cast<uint64_t>(now_ns),
                                      .calibration_ns = now_ns};
    if (buffer.submitted.value != 0) pertoken_queue_report(buffer.metal->queue, &times);
    if (profile != nullptr) *profile = pertoken_profile_create(&times);
}

void report(pertoken_metal_buffer& buffer, Object command_buffer, UInteger status, pertoken_profile** profile) {
    Vec<uint64_t> ticks;
    const bool has_room = ticks.resize(2 * buffer.ops.size());
    resolve(buffer, ticks.span());
    const bool completed = status == status_completed;
    const HostSpan whole = completed ? whole_time(command_buffer) : HostSpan{};
    const bool sampled = completed && has_room && buffer.limitation == nullptr && !buffer.ops.empty();
    if (sampled && place_on_host(ticks.span(), buffer.metal->sampler.calibrated_clock(), whole)) {
        hand_in(buffer, buffer.ops.span(), ticks.span(), whole, profile);
    } else if (whole.begin_ns != 0) {
        if (sampled) {
            buffer.limitation = "Metal wrote no valid sample for some command buffers, so they are timed whole.";
            pertoken_private_lose(Loss::invalid_timestamp, buffer.ops.size());
        }
        if (buffer.limitation != nullptr) pertoken_detail_note(buffer.limitation);
        const std::array op{pertoken_site_register(PERTOKEN_LINE_OP, "(whole buffer)", -1)};
        const std::array span{static_cast<uint64_t>(whole.begin_ns), static_cast<uint64_t>(whole.end_ns)};
        hand_in(buffer, op, span, whole, profile);
    } else {
        if (status > status_completed) pertoken_detail_note("A Metal command buffer failed.");
        hand_in(buffer, {}, {}, {}, profile);
    }
    ticks.release();
}

}  // namespace

pertoken_metal* pertoken_metal_create(void* device, const char* queue_name) {
    void* memory = device != nullptr ? std::malloc(sizeof(pertoken_metal)) : nullptr;
    if (memory == nullptr) return nullptr;
    const AutoreleasePool pool;
    return new (memory)
        pertoken_metal{Sampler{device}, pertoken_queue_create(text_of(send<Object>(device, "name")), queue_name)};
}

void pertoken_metal_destroy(pertoken_metal* metal) {
    if (metal != nullptr) metal->~pertoken_metal();
    std::free(metal);
}

pertoken_metal_buffer* pertoken_metal_begin(pertoken_metal* metal) {
    if (metal == nullptr || !pertoken_ops_wanted()) return nullptr;
    void* memory = std::malloc(sizeof(pertoken_metal_buffer));
    return memory != nullptr ? new (memory) pertoken_metal_buffer{metal, metal->sampler.limitation()} : nullptr;
}

void* pertoken_metal_encoder(pertoken_metal_buffer* buffer, void* command_buffer, pertoken_site op) {
    const Slot slot = next_slot(buffer, op);
    if (slot.samples == nullptr) return send<Object>(command_buffer, "computeCommandEncoder");
    const Instance pass{"MTLComputePassDescriptor"};
    attach(pass.get(), slot);
    return send<Object>(command_buffer, "computeCommandEncoderWithDescriptor:", pass.get());
}

void pertoken_metal_attach(pertoken_metal_buffer* buffer, void* pass, pertoken_site op) {
    if (pass != nullptr) attach(pass, next_slot(buffer, op));
}

void pertoken_metal_will_commit(pertoken_metal_buffer* buffer) {
    if (buffer != nullptr && buffer->submitted.value == 0)
        buffer->submitted = pertoken_queue_submitted(buffer->metal->queue);
}

pertoken_status pertoken_metal_finish(pertoken_metal_buffer* buffer, void* command_buffer, pertoken_profile** profile) {
    if (profile != nullptr) *profile = nullptr;
    if (buffer == nullptr) return PERTOKEN_OK;
    const auto status = send<UInteger>(command_buffer, "status");
    if (status == status_committed || status == status_scheduled) return PERTOKEN_UNAVAILABLE;
    const AutoreleasePool pool;
    report(*buffer, command_buffer, status, profile);
    for (SampleBuffer* samples : buffer->samples) {
        if (samples != nullptr) buffer->metal->sampler.give_back(*samples);
    }
    buffer->ops.release();
    std::free(buffer);
    return PERTOKEN_OK;
}
