// Per-thread state: slots for totals, and a ring for events.
#pragma once

#include <pertoken/pertoken.h>

#include <array>
#include <cstdint>
#include <span>

#include "core/base/atomics.hpp"
#include "core/platform/ticks.hpp"
#include "core/segment/layout.hpp"
#include "core/segment/records.hpp"
#include "runtime/process/process.hpp"
#include "runtime/steps/usage.hpp"

namespace ptk::runtime {

struct Thread;

struct ThreadLocal {
    Thread* recording;  ///< `self`, once it has a ring. Null takes the slow path
    Thread* self;
    bool exiting;
};
extern __thread ThreadLocal thread_local_state __attribute__((tls_model("initial-exec")));

/// A thread's state. It is never freed: when the thread that owns it ends, the next new thread reuses it.
struct alignas(64) Thread {
    // Only the owner uses these.
    RingWriter ring;
    uint32_t sync_depth;
    Ticks sync_begin;
    bool ring_refused;
    uint32_t spare_ticket_count;
    pertoken_ticket* spare_tickets;
    UsageState usage;

    // Written under the registry lock. Others may load them atomically.
    uint64_t* slots;
    SegmentHeader* segment;  ///< the one that `slots` is in, which may be an earlier one
    uint32_t index;
    bool in_use;
    ThreadLocal* owner_state;  ///< to send the owner down the slow path; null once it is exiting
    uint64_t** owner_slots;
    const Thread* replaced;  ///< the parent process's Thread, kept reachable so that leak checkers ignore it

    // Written under the step lock.
    uint64_t step;
    std::array<uint64_t, max_counts> counted;  ///< the part of each count that has been given to a step
};

/// The slow paths of the two calls below.
Thread* attach_thread();
Thread* attach_ring();

/// Backing a ring takes a millisecond or more. This does it for the next thread that needs one.
void make_spare_ring();
bool has_spare_ring(const RegistryLock& lock);

/// The calling thread, with its slots ready. Null if it cannot have any, which is counted.
inline Thread* this_thread() {
    if (load_relaxed(pertoken_detail_slots) != nullptr) [[likely]] {
        return thread_local_state.self;
    }
    return attach_thread();
}

/// The calling thread, with its ring ready too. Null if it cannot have one, which is counted.
inline Thread* recording_thread() {
    Thread* thread = load_relaxed(thread_local_state.recording);
    if (thread != nullptr) [[likely]] {
        return thread;
    }
    return attach_ring();
}

/// The calling thread's block of totals that `slot` leads to (core/segment/totals.hpp), or null if attach_block() must
/// be called first.
template <class T>
T* block_if_made(uint32_t slot) {
    uint64_t* slots = load_relaxed(pertoken_detail_slots);
    const uint64_t distance = slots != nullptr ? slots[slot] : 0;
    return distance != 0 ? reinterpret_cast<T*>(slots + distance) : nullptr;
}

void* attach_block(uint32_t slot, size_t bytes);

/// That block, of `count` items that start zeroed. Null if there is no room for it, which is counted.
template <class T>
T* this_thread_block(uint32_t slot, size_t count) {
    if (T* block = block_if_made<T>(slot)) [[likely]] {
        return block;
    }
    return static_cast<T*>(attach_block(slot, count * sizeof(T)));
}

/// Every thread so far, living or not. It takes no lock.
std::span<Thread* const> all_threads();

/// Takes `count` more slots in every thread. Returns the first, or 0 past the limit, which is counted.
uint32_t allocate_slots(const RegistryLock& lock, uint32_t count);

/// A slot's sum over all threads. It takes no lock.
uint64_t slot_total(uint32_t slot);

void start_threads();

/// After the segment has moved: has every thread follow it when it next records.
void move_threads_to_segment(const RegistryLock& lock);

/// Called in a forked child, to drop the parent's threads.
void forget_threads();

}  // namespace ptk::runtime
