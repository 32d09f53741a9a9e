// The build defines PERTOKEN_DETAIL_VISIBILITY only for the static library. The public header gives it a default, so
// this test must come before any include.
#ifdef PERTOKEN_DETAIL_VISIBILITY
#define PTK_IS_STATIC_COPY
#endif

#include "runtime/devices/queues.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "runtime/devices/device_api.hpp"
#include "runtime/devices/device_records.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/op_work.hpp"

namespace ptk::runtime {
namespace {

/// With more buffers than this unreported, the oldest is given up on.
constexpr size_t max_pending = 1024;
/// No buffer takes this long, and sums of such times cannot overflow.
constexpr uint64_t longest_busy_ns = uint64_t{1} << 50;
constexpr uint64_t submitted_while_off = UINT64_MAX;

/// Guarded by the registry lock.
struct QueueState {
    DeviceClock clock;
    int64_t free_ns = 0;  ///< when the last buffer ended
    size_t pending_count = 0;
    std::array<Origin, max_pending> pending;  ///< oldest first

    Ticks oldest() const { return pending_count != 0 ? pending[0].at : nothing_pending; }
    Origin take(size_t index) {
        const Origin taken = pending[index];
        std::copy(pending.begin() + index + 1, pending.begin() + pending_count--, pending.begin() + index);
        return taken;
    }
};

constinit std::array<QueueState*, max_queues + 1> states{};
constinit bool engine_has_queue = false;

QueueState* state_of(const RegistryLock& lock, pertoken_queue queue) {
    if (!lock || queue.id == 0 || queue.id > defined(DefinitionType::queue)) return nullptr;
    QueueState*& state = states[queue.id];
    if (state == nullptr) {
        if (void* memory = std::malloc(sizeof(QueueState))) state = new (memory) QueueState{};
    }
    return state;
}

size_t find_pending(const QueueState& state, Ticks submitted) {
    const std::span pending{state.pending.data(), state.pending_count};
    return static_cast<size_t>(std::ranges::find(pending, submitted, &Origin::at) - pending.begin());
}

/// Where a buffer's ops go on the host's clock: by `clock` if that is calibrated, and otherwise from `start_ns` on.
struct Placement {
    Origin launch;
    DeviceClock clock;
    int64_t start_ns = 0;
};

Placement place(QueueState& state, const pertoken_buffer_times& times, const HostClock& host, int64_t length_ns) {
    const DeviceCounter counter = counter_of(times);
    const DeviceCounter& known = state.clock.counter();
    if (known.ns_per_tick != counter.ns_per_tick || known.valid_bits != counter.valid_bits) {
        state.clock = DeviceClock{counter};
    }
    if (times.calibration_ns > 0) state.clock.calibrate(times.calibration_ticks, times.calibration_ns);

    const Ticks submitted{times.submitted.value};
    const size_t index = find_pending(state, submitted);
    Placement placement{index != state.pending_count ? state.pending[index] : Origin{.at = submitted}, state.clock};
    if (times.step.id != 0) placement.launch.step = times.step;
    // The buffer has finished by now, so it must not be placed any later, even if it then starts before its submit call
    // returned.
    const int64_t earliest_ns = std::max(host.to_ns(submitted), state.free_ns);
    placement.start_ns = std::min(earliest_ns, host.pair.ns - length_ns);
    state.free_ns = placement.start_ns + length_ns;
    return placement;
}

pertoken_site site_of(const pertoken_buffer_times& times, size_t op) {
    if (times.names != nullptr) return pertoken_site_register(PERTOKEN_LINE_OP, times.names[op], -1);
    if (is_work(site_line(times.sites[op].id))) return times.sites[op];
    lose(Loss::invalid_argument);
    return {};
}

void record_ops(DeviceOp op, const pertoken_buffer_times& times, const BufferTimeline& timeline,
                const Placement& placement, const HostClock& host) {
    const auto host_span = [&](size_t index) {
        if (placement.clock.is_calibrated()) return placement.clock.to_host(timeline.pair(index), placement.start_ns);
        const HostSpan offsets = timeline.offsets(index);
        return HostSpan{placement.start_ns + offsets.begin_ns, placement.start_ns + offsets.end_ns};
    };
    // An op with invalid timestamps is recorded with no duration, at a time when the buffer was running anyway.
    size_t first_valid = 0;
    while (!timeline.is_valid(first_valid)) ++first_valid;
    const int64_t running_ns = host_span(first_valid).begin_ns;

    std::array<DeviceOp, 32> batch;
    for (size_t i = 0; i < timeline.ops(); ++i) {
        const HostSpan span = timeline.is_valid(i) ? host_span(i) : HostSpan{running_ns, running_ns};
        op.site = site_of(times, i);
        // Work that took no time would count as infinitely fast.
        op.shape.bytes = times.bytes != nullptr && timeline.is_valid(i) ? checked_work(times.bytes[i]) : 0;
        op.shape.flops = times.flops != nullptr && timeline.is_valid(i) ? checked_work(times.flops[i]) : 0;
        op.begin = host.to_ticks(span.begin_ns);
        op.end = host.to_ticks(span.end_ns);
        const size_t held = i % batch.size() + 1;
        batch[held - 1] = op;
        if (held == batch.size() || i + 1 == timeline.ops()) pertoken_private_record_device_ops(batch.data(), held);
    }
}

void record_buffer(pertoken_queue queue, QueueState& state, const pertoken_buffer_times& times) {
    const HostClock host = pertoken_private_host_clock();
    const BufferTimeline timeline = timeline_of(times);
    const int64_t length_ns = timeline.has_times() ? timeline.span_ns() : static_cast<int64_t>(times.busy_ns);
    Placement placement;
    if (const RegistryLock lock; lock) {
        placement = place(state, times, host, length_ns);
    } else {
        return;
    }
    if (timeline.invalid_ops() != 0) lose(Loss::invalid_timestamp, timeline.invalid_ops());

    DeviceOp op{.queue = queue, .launch = placement.launch, .submit = placement.launch.at};
    const bool calibrated = placement.clock.is_calibrated() && timeline.invalid_ops() != timeline.ops();
    if (timeline.has_times() || calibrated) {
        record_ops(op, times, timeline, placement, host);
    } else if (length_ns != 0) {
        op.site = pertoken_site_register(PERTOKEN_LINE_OP, "(whole buffer)", -1);
        op.begin = host.to_ticks(placement.start_ns);
        op.end = host.to_ticks(placement.start_ns + length_ns);
        pertoken_private_record_device_ops(&op, 1);
    } else {
        lose(Loss::missed_op, std::max<size_t>(timeline.ops() - timeline.invalid_ops(), 1));
        pertoken_detail_note("Some command buffers came with no usable times, so their steps are not in the ledger.");
        return pertoken_private_record_untimed(&placement.launch);
    }
    if (!calibrated) {
        pertoken_detail_note(
            "Some device times came with no calibration. Their lengths and the gaps between them are measured, but "
            "each buffer is taken to start as early as it could, so launch latency is not in gap.");
    }
}

void print_profile(const pertoken_buffer_times& times) {
    const Undisturbed undisturbed;
    pertoken_profile* profile = pertoken_profile_create(&times);
    if (profile != nullptr) std::fputs(profile->text, stderr);
    pertoken_profile_free(profile);
}

}  // namespace

bool read_buffer_times(const pertoken_buffer_times* given, pertoken_buffer_times& times) {
    if (!read_sized(given, times)) return false;
    const bool named = times.names != nullptr || times.sites != nullptr;
    if (!named || times.ticks == nullptr || times.tick_count / 2 < times.op_count) times.op_count = 0;
    if (!(times.ns_per_tick > 0 && times.ns_per_tick < 1e18)) times.ns_per_tick = 0;
    if (times.valid_bits == 0 || times.valid_bits > 64) times.valid_bits = 64;
    if (times.busy_ns > longest_busy_ns) times.busy_ns = 0;
    return true;
}

void forget_queues() {
    for (QueueState* state : std::span{states}.first(defined(DefinitionType::queue) + 1)) {
        if (state != nullptr) state->pending_count = 0;
    }
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

// Probes ask the shared library whether the engine has made a queue. So a static copy of the library also tells the
// shared one, if the process has loaded it.
#if defined(PTK_IS_STATIC_COPY) && defined(__ELF__)
extern "C" [[gnu::weak, gnu::visibility("default")]] void tell_shared_copy()
    PTK_PRIVATE_SYMBOL(pertoken_private_engine_made_queue);
#elif !defined(PTK_IS_STATIC_COPY)
PTK_PRIVATE_CALL(void, pertoken_private_engine_made_queue);
void pertoken_private_engine_made_queue() { store_relaxed(engine_has_queue, true); }
#endif

pertoken_queue pertoken_queue_create(const char* device, const char* name) {
    store_relaxed(engine_has_queue, true);
#if defined(PTK_IS_STATIC_COPY) && defined(__ELF__)
    if (&tell_shared_copy != nullptr) tell_shared_copy();
#endif
    return pertoken_private_queue_register(device, name);
}

bool pertoken_private_engine_times_ops() { return load_relaxed(engine_has_queue); }

bool pertoken_ops_wanted() { return pertoken_private_times_ops(); }

pertoken_ticks pertoken_queue_submitted(pertoken_queue queue) {
    if (!PERTOKEN_ON()) return {submitted_while_off};
    Thread* thread = recording_thread();
    Origin origin = pertoken_private_origin();
    Origin given_up;
    {
        const RegistryLock lock;
        QueueState* state = state_of(lock, queue);
        if (state == nullptr || thread == nullptr) return {raw(origin.at)};
        if (state->pending_count == max_pending) given_up = state->take(0);
        // The submit time identifies the buffer when it is reported, so no two buffers may share one.
        const Ticks last = state->pending_count != 0 ? state->pending[state->pending_count - 1].at : Ticks{};
        origin.at = Ticks{std::max(raw(origin.at), raw(last) + 1)};
        state->pending[state->pending_count++] = origin;
        if (state->pending_count == 1 || given_up.at != Ticks{}) write_pending(thread->ring, queue, state->oldest());
    }
    if (given_up.at != Ticks{}) {
        lose(Loss::table_full);
        pertoken_private_record_untimed(&given_up);
    }
    return {raw(origin.at)};
}

pertoken_status pertoken_queue_report(pertoken_queue queue, const pertoken_buffer_times* given) {
    pertoken_buffer_times times{};
    const bool readable = read_buffer_times(given, times);
    if (readable && (times.submitted.value == submitted_while_off || !was_ever_enabled())) return PERTOKEN_OK;
    QueueState* state = state_of(RegistryLock{}, queue);
    if (!readable || state == nullptr || times.submitted.value == 0) {
        lose(Loss::invalid_argument);
        return PERTOKEN_INVALID_ARGUMENT;
    }
    Thread* thread = recording_thread();
    record_buffer(queue, *state, times);
    if (settings.profile) print_profile(times);

    const RegistryLock lock;
    if (!lock) return PERTOKEN_UNAVAILABLE;
    const size_t index = find_pending(*state, Ticks{times.submitted.value});
    if (index != state->pending_count) state->take(index);
    if (index == 0 && thread != nullptr) write_pending(thread->ring, queue, state->oldest());
    return PERTOKEN_OK;
}
