// What the system has counted of a process's use of the CPUs, and of their other users. Reading it needs no privilege.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/platform/cpus.hpp"

namespace ptk {

struct CpuLimits {
    platform::CpuSet allowed;
    /// Those CPUs, with the hardware threads of one core counted once, and without efficiency cores.
    unsigned cores = 0;
    double quota = 0;  ///< in CPUs, or 0 for none
    std::string quota_folder;
};

platform::CpuSet cpus_allowed_to(pid_t pid);
CpuLimits cpu_limits_of(pid_t pid);

/// All in nanoseconds, and only rising.
struct CpuTotals {
    struct Thread {
        int64_t ran = 0;
        int64_t queued = 0;
    };
    std::map<pid_t, Thread> threads;
    /// With its threads that have ended. It moves only at the clock's ticks.
    int64_t process_ran = 0;
    int64_t throttled = 0;
    /// Of the CPUs that it may run on, for all their users.
    int64_t cpus_busy = 0;
    int64_t cpus_stolen = 0;
    /// Where threads have no `queued` of their own, that of all of them.
    std::optional<int64_t> process_queued;
    bool has_stolen = true;
};

/// Nothing once the process has gone.
std::optional<CpuTotals> cpu_totals_of(pid_t pid, const CpuLimits& limits);

}  // namespace ptk
