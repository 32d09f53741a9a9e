// What the runtime keeps once per process: its settings, its locks and its losses.
//
// Lock order: the registry lock, then the step lock. No reader ever takes either.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstdint>
#include <string_view>

#include "core/lock.hpp"
#include "core/vocabulary.hpp"

namespace ptk::runtime {

struct Settings {
    bool share_with_group = false;  ///< PERTOKEN_GROUP_READABLE
    bool share = false;             ///< PERTOKEN, or pertoken_share()
    bool profile = false;           ///< PERTOKEN_PROFILE
    bool step_on = false;           ///< PERTOKEN_PRIVATE_STEP_ON: counts outside any step are recorded with their time
    uint32_t every = 1;             ///< PERTOKEN_EVERY: ops are timed on every Nth step
    uint64_t ring_bytes = 0;        ///< PERTOKEN_RING_KB
};
extern Settings settings;

/// Reads the environment, picks the clock and prepares for fork. Cheap after the first call.
void ensure_started();

bool was_ever_enabled();

/// Holds the registry lock, which guards the table, the segment and the list of threads. It also keeps the host's
/// errno, and holds off thread cancellation, across the system calls of a first use.
class RegistryLock {
public:
    RegistryLock();
    RegistryLock(const RegistryLock&) = delete;
    RegistryLock& operator=(const RegistryLock&) = delete;
    ~RegistryLock();

private:
    int errno_ = errno;
    int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

/// Guards the table of steps. It is never held across a system call or an allocation.
extern Mutex step_mutex;

/// Counts a loss. It takes no lock.
void lose(Loss loss, uint64_t amount = 1);
uint64_t lost(Loss loss);

inline std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace ptk::runtime
