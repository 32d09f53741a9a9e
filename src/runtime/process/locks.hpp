// The runtime's two locks. No reader ever takes either.
//
// A thread can come back into the runtime while it holds one: from a signal handler, from the host's allocator, or from
// a fork handler. Waiting would hang it, so the lock is then refused, which is counted, and the call does nothing.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/platform/host_state.hpp"
#include "core/platform/lock.hpp"

namespace ptk::runtime {

/// The number of locks that the calling thread holds or waits for, plus one while it is forking.
extern __thread uint32_t lock_depth __attribute__((tls_model("initial-exec")));

/// Set in a forked child that cannot use the runtime. See reset_locks_in_child().
inline constinit bool locks_disabled = false;

/// Counts the loss, and returns false.
[[gnu::cold]] bool refuse_lock();

/// Returns whether the depth was 0, in which case the thread may safely wait for a lock.
inline bool raise_lock_depth() {
    const bool was_zero = lock_depth++ == 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return was_zero;
}

inline void lower_lock_depth() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    --lock_depth;
}

/// Guards the table, the segment and the list of threads. Test it before use.
class RegistryLock {
public:
    RegistryLock();
    RegistryLock(const RegistryLock&) = delete;
    RegistryLock& operator=(const RegistryLock&) = delete;
    ~RegistryLock();

    explicit operator bool() const { return is_held_; }

private:
    Undisturbed undisturbed_;
    bool is_held_;
};

/// For a caller that must know beforehand that the runtime's calls will not wait, as on Erlang's schedulers. While it
/// is held, the calling thread's RegistryLocks are taken at once.
class RegistryReservation {
public:
    /// Unless it `may_wait`, it fails if another thread has the lock or is forking.
    explicit RegistryReservation(bool may_wait);
    RegistryReservation(const RegistryReservation&) = delete;
    RegistryReservation& operator=(const RegistryReservation&) = delete;
    ~RegistryReservation();

    explicit operator bool() const { return is_held_; }

private:
    bool is_held_;
};

/// Guards the tables of steps and requests. It is never held across a system call or an allocation. Test it before use.
class StepLock {
public:
    StepLock() : is_held_(take(raise_lock_depth())) {}
    /// For a thread that holds the registry lock. Both locks may be held only in that order.
    explicit StepLock(const RegistryLock& /*held*/) : is_held_((raise_lock_depth(), take(true))) {}
    StepLock(const StepLock&) = delete;
    StepLock& operator=(const StepLock&) = delete;
    ~StepLock() {
        if (is_held_) mutex.unlock();
        lower_lock_depth();
    }

    explicit operator bool() const { return is_held_; }

private:
    friend bool reset_locks_in_child();

    static bool take(bool may_wait) {
        if (may_wait) [[likely]] {
            mutex.lock();
            if (!locks_disabled) [[likely]] {
                return true;
            }
            mutex.unlock();
        }
        return refuse_lock();
    }

    static inline constinit Mutex mutex;

    bool is_held_;
};

/// Keeps other threads out of the registry while the calling one forks, for a second at most. It waits for one that
/// is inside, for half a second at most.
void close_registry_for_fork();
void reopen_registry_in_parent();
/// False if the fork came from within the runtime, or with another thread in the registry. The runtime's state may then
/// be half changed, so in that child both locks are refused for ever. Call lower_lock_depth() once the child is ready.
bool reset_locks_in_child();

}  // namespace ptk::runtime
