#include "runtime/process/locks.hpp"

#include "core/base/atomics.hpp"
#include "core/platform/platform.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

__thread uint32_t lock_depth = 0;

namespace {

/// How long a thread waits for another's fork. A fork that takes longer is probably stuck in one of the host's fork
/// handlers, waiting for a lock that the waiting thread holds.
constexpr int64_t longest_fork_ns = 1'000'000'000;

/// How long a fork waits for the registry lock's holder. One that takes longer is probably waiting for the host's
/// allocator, whose fork handler ran before ours.
constexpr int64_t longest_hold_ns = 500'000'000;
constexpr uint64_t nap_ns = 100'000;

constinit Mutex registry_mutex;
constinit uint32_t forks_under_way = 0;
constinit int64_t latest_fork_ns = 0;
/// Set while the registry lock is held. A forked child finds it set only if one of the two waits above timed out, or if
/// the thread that forked held the lock.
constinit bool registry_in_use = false;

__attribute__((tls_model("initial-exec"))) __thread bool has_reservation = false;

bool take_registry() {
    if (has_reservation) return true;
    ensure_started();
    for (;;) {
        registry_mutex.lock();
        if (locks_disabled) {
            registry_mutex.unlock();
            return refuse_lock();
        }
        const uint32_t forks = load_acquire(forks_under_way);
        const int64_t patience_ns = forks == 0 ? 0 : load_relaxed(latest_fork_ns) + longest_fork_ns - monotonic_ns();
        if (patience_ns <= 0) {
            __atomic_store_n(&registry_in_use, true, __ATOMIC_SEQ_CST);
            return true;
        }
        registry_mutex.unlock();
        platform::wait_on_word(forks_under_way, forks, static_cast<uint64_t>(patience_ns));
    }
}

bool try_registry() {
    // Other reservations last for well under a microsecond.
    constexpr int most_tries = 500;
    for (int i = 0; i < most_tries; ++i) {
        if (!registry_mutex.try_lock()) continue;
        if (locks_disabled || load_acquire(forks_under_way) != 0) {
            registry_mutex.unlock();
            break;
        }
        __atomic_store_n(&registry_in_use, true, __ATOMIC_SEQ_CST);
        return true;
    }
    return false;
}

void give_registry_back() {
    store_release(registry_in_use, false);
    registry_mutex.unlock();
}

}  // namespace

RegistryReservation::RegistryReservation(bool may_wait) : is_held_(may_wait ? take_registry() : try_registry()) {
    has_reservation = is_held_;
}

RegistryReservation::~RegistryReservation() {
    has_reservation = false;
    if (is_held_) give_registry_back();
}

RegistryLock::RegistryLock() : is_held_(raise_lock_depth() ? take_registry() : refuse_lock()) {}

RegistryLock::~RegistryLock() {
    if (is_held_ && !has_reservation) give_registry_back();
    lower_lock_depth();
}

bool refuse_lock() {
    lose(Loss::nested_call);
    return false;
}

// The step lock stays usable during a fork, because the child discards all steps anyway.
void close_registry_for_fork() {
    if (!raise_lock_depth()) return;
    const int64_t start_ns = monotonic_ns();
    store_relaxed(latest_fork_ns, start_ns);
    const uint32_t forks = __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_RELEASE);
    while (!registry_mutex.try_lock()) {
        if (monotonic_ns() - start_ns > longest_hold_ns) return;
        platform::wait_on_word(forks_under_way, forks, nap_ns);
    }
    registry_mutex.unlock();
}

void reopen_registry_in_parent() {
    if (lock_depth == 1) {
        __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_RELAXED);
        platform::wake_word(forks_under_way);
    }
    lower_lock_depth();
}

bool reset_locks_in_child() {
    registry_mutex.reset_in_child();
    StepLock::mutex.reset_in_child();
    forks_under_way = 0;
    locks_disabled = locks_disabled || lock_depth != 1 || registry_in_use;
    return !locks_disabled;
}

}  // namespace ptk::runtime
