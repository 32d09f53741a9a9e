#include "runtime/segment/threads.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/platform/platform.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/steps/steps.hpp"

__thread uint64_t* pertoken_detail_slots = nullptr;

namespace ptk::runtime {

__thread ThreadLocal thread_local_state{};

namespace {

/// The first threads to record are nearly always the ones that run steps, so they get full-size rings. Later ones get a
/// quarter of that. Past 128 rings they get a 64th, so that a segment has room for every thread.
constexpr uint32_t full_size_rings = 4;
constexpr uint32_t quarter_size_rings = 128;
constexpr size_t smallest_ring_bytes = 64 << 10;

constinit std::array<Thread*, max_threads> threads{};
constinit uint32_t thread_count = 0;
constinit uint32_t slot_count = max_counts;
constinit uint32_t ring_count = 0;
constinit pthread_key_t exit_key{};
constinit bool has_exit_key = false;

/// In a small segment each thread gets fewer slots, so that it still has room for a hundred threads or more.
uint32_t slot_capacity(const SegmentHeader* header) {
    if (header == nullptr) return max_slots;
    return static_cast<uint32_t>(std::clamp<uint64_t>(header->bytes / 256 / sizeof(uint64_t), slot_count, max_slots));
}

Thread* make_thread(const RegistryLock& lock) {
    SegmentHeader* header = segment(lock);
    if (header == nullptr || thread_count == max_threads) return nullptr;
    void* memory = std::aligned_alloc(alignof(Thread), sizeof(Thread));
    if (memory == nullptr) return nullptr;
    const uint64_t offset =
        allocate_totals(lock, thread_count, slot_capacity(header) * sizeof(uint64_t), slot_count * sizeof(uint64_t));
    if (offset == 0) {
        std::free(memory);
        return nullptr;
    }
    auto* thread = new (memory) Thread{};
    thread->replaced = threads[thread_count];
    thread->index = thread_count;
    thread->segment = header;
    thread->slots = at_offset<uint64_t>(header, offset);
    header->threads[thread_count].slots_offset = offset;
    threads[thread_count] = thread;
    store_release(thread_count, thread_count + 1);
    store_release(header->slot_count, slot_count);
    store_release(header->thread_count, thread_count);
    return thread;
}

/// Moves a Thread's totals to the current segment. `thread` must be the caller's own, or have no owner.
void follow_segment(const RegistryLock& lock, Thread& thread) {
    SegmentHeader* header = segment(lock);
    if (thread.segment == header) return;
    copy_totals(lock, thread.index, thread.segment);
    store_release(thread.segment, header);
    store_release(thread.slots, at_offset<uint64_t>(header, header->threads[thread.index].slots_offset));
    thread.ring = {};
    thread.ring_refused = false;
}

void release(const RegistryLock& lock, Thread& thread) {
    follow_segment(lock, thread);
    leave_steps(lock, thread);
    if (thread.ring.valid()) thread.ring.write(make_tag(RecordType::thread_end), raw(now()));
    thread.sync_depth = 0;
    thread.ring_refused = false;
    thread.in_use = false;
    thread.owner_state = nullptr;
    thread.owner_slots = nullptr;
}

/// A thread that records after its last thread-specific destructor has run ends without a call to detach().
bool was_abandoned(const Thread& thread) {
    return thread.in_use && load_relaxed(thread.owner_state) == nullptr &&
           platform::thread_is_gone(load_relaxed(thread.segment->threads[thread.index].tid));
}

Thread* take_thread(const RegistryLock& lock) {
    Thread* found = nullptr;
    // A free Thread that has a ring is preferred, so that short-lived threads reuse the same few rings.
    for (Thread* thread : all_threads()) {
        if (was_abandoned(*thread)) release(lock, *thread);
        if (!thread->in_use && (found == nullptr || (thread->ring.valid() && !found->ring.valid()))) found = thread;
    }
    return found != nullptr ? found : make_thread(lock);
}

void announce_owner(Thread& thread) {
    const uint64_t tid = platform::thread_id();
    store_relaxed(thread.segment->threads[thread.index].tid, tid);
    if (!thread.ring.valid()) return;
    thread.ring.write(make_tag(RecordType::thread_begin, static_cast<uint32_t>(tid)), raw(now()));
}

Thread* attach(const RegistryLock& lock) {
    ThreadLocal& state = thread_local_state;
    const bool is_new = state.self == nullptr;
    if (is_new) state.self = take_thread(lock);
    Thread* thread = state.self;
    if (thread == nullptr) return nullptr;
    follow_segment(lock, *thread);
    if (is_new) {
        thread->in_use = true;
        announce_owner(*thread);
        // Without a later call to detach(), the addresses of this thread's variables would dangle.
        if (load_relaxed(has_exit_key) && pthread_setspecific(exit_key, thread) == 0 && !state.exiting) {
            thread->owner_state = &state;
            thread->owner_slots = &pertoken_detail_slots;
        }
    }
    store_relaxed(pertoken_detail_slots, thread->slots);
    return thread;
}

struct RingMemory {
    const SegmentHeader* segment;
    uint64_t offset;  ///< 0 if there was no room
    size_t bytes;
};
constinit RingMemory spare_ring{};

RingMemory allocate_ring(const RegistryLock& lock) {
    if (has_spare_ring(lock)) return std::exchange(spare_ring, {});
    const size_t least = std::min<size_t>(settings.ring_bytes, smallest_ring_bytes);
    const size_t divisor = ring_count < full_size_rings ? 1 : ring_count < quarter_size_rings ? 4 : 64;
    size_t bytes = std::max<size_t>(settings.ring_bytes / divisor, least);
    uint64_t offset = 0;
    while ((offset = allocate_events(lock, sizeof(RingHeader) + bytes)) == 0 && bytes > least) bytes /= 2;
    return {segment_if_made(), offset, bytes};
}

void make_ring(const RegistryLock& lock, Thread& thread) {
    const auto [header, offset, bytes] = allocate_ring(lock);
    if (offset == 0) {
        thread.ring_refused = true;
        return;
    }
    ++ring_count;
    auto* ring = at_offset<RingHeader>(thread.segment, offset);
    ring->capacity = bytes / sizeof(Record);
    thread.ring = RingWriter{ring};
    announce_owner(thread);
    store_release(thread.segment->threads[thread.index].ring_offset, offset);
}

void detach(void* /*thread*/) {
    const RegistryLock lock;
    ThreadLocal& state = thread_local_state;
    Thread* thread = state.self;
    if (thread == nullptr) return;
    if (!lock) return store_relaxed(thread->owner_state, nullptr);
    release(lock, *thread);
    state = {nullptr, nullptr, true};
    pertoken_detail_slots = nullptr;
}

/// A plug-in that holds the static library may be unloaded, and threads that end later must not call into it.
__attribute__((destructor(101))) void stop_at_unload() {
    if (__atomic_exchange_n(&has_exit_key, false, __ATOMIC_RELAXED)) pthread_key_delete(exit_key);
}

}  // namespace

Thread* attach_thread() {
    const RegistryLock lock;
    if (!lock) return nullptr;
    Thread* thread = attach(lock);
    if (thread == nullptr) lose(Loss::segment_full);
    return thread;
}

Thread* attach_ring() {
    Thread* thread = this_thread();
    if (thread == nullptr) return nullptr;
    if (!thread->ring_refused) {
        const RegistryLock lock;
        thread = lock ? attach(lock) : nullptr;
        if (thread == nullptr) return nullptr;
        if (!thread->ring.valid()) make_ring(lock, *thread);
        if (thread->ring.valid()) {
            store_relaxed(thread_local_state.recording, thread);
            return thread;
        }
    }
    lose(Loss::segment_full);
    return nullptr;
}

bool has_spare_ring(const RegistryLock& /*lock*/) {
    return spare_ring.segment != nullptr && spare_ring.segment == segment_if_made();
}

void make_spare_ring() {
    if (const RegistryLock lock; lock && segment(lock) != nullptr) spare_ring = allocate_ring(lock);
}

void* attach_block(uint32_t slot, size_t bytes) {
    const RegistryLock lock;
    if (!lock) return nullptr;
    Thread* thread = attach(lock);
    if (thread != nullptr && thread->slots[slot] == 0) {
        // A block is made after its thread's slots, and so lies beyond them.
        const uint64_t offset = allocate_totals(lock, thread->index, bytes, bytes);
        if (offset != 0)
            store_release(thread->slots[slot], at_offset<uint64_t>(thread->segment, offset) - thread->slots);
    }
    if (thread != nullptr && thread->slots[slot] != 0) return thread->slots + thread->slots[slot];
    lose(Loss::segment_full);
    return nullptr;
}

std::span<Thread* const> all_threads() { return {threads.data(), load_acquire(thread_count)}; }

uint32_t allocate_slots(const RegistryLock& lock, uint32_t count) {
    SegmentHeader* header = segment(lock);
    bool fits = count <= slot_capacity(header) - slot_count;
    for (uint32_t i = 0; fits && i < thread_count; ++i) {
        fits = use_more_totals(lock, header->threads[i].slots_offset, (slot_count + count) * sizeof(uint64_t));
    }
    if (!fits) {
        lose(Loss::table_full);
        return 0;
    }
    slot_count += count;
    if (header != nullptr) store_release(header->slot_count, slot_count);
    return slot_count - count;
}

uint64_t slot_total(uint32_t slot) {
    uint64_t total = 0;
    for (const Thread* thread : all_threads()) total += load_relaxed(load_acquire(thread->slots)[slot]);
    return total;
}

void start_threads() { has_exit_key = pthread_key_create(&exit_key, detach) == 0; }

void move_threads_to_segment(const RegistryLock& lock) {
    for (Thread* thread : all_threads()) {
        if (thread->segment == segment(lock)) continue;
        ring_count = 0;
        if (!thread->in_use) {
            follow_segment(lock, *thread);
        } else if (thread->owner_state != nullptr && load_relaxed(has_exit_key)) {
            store_relaxed(thread->owner_state->recording, nullptr);
            store_relaxed(*thread->owner_slots, nullptr);
            // Copy what the thread counted during the move now, since it may never record again.
            copy_totals(lock, thread->index, thread->segment);
        }
    }
}

void forget_threads() {
    // No Thread is freed: the fork may have come from a signal handler, and the call that it interrupted may use one.
    thread_count = 0;
    ring_count = 0;
    spare_ring = {};
    thread_local_state = {};
    pertoken_detail_slots = nullptr;
}

}  // namespace ptk::runtime

void pertoken_detail_slot_add(uint32_t slot, uint64_t amount) {
    if (ptk::runtime::Thread* thread = ptk::runtime::this_thread()) ptk::add_owned(thread->slots[slot], amount);
}
