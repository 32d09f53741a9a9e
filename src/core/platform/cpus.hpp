// How much CPU the system lets a process use. `process` is its folder under /proc, such as "/proc/self".
#pragma once

#include <array>
#include <bitset>
#include <climits>
#include <span>
#include <string_view>

namespace ptk::platform {

/// The start of a small file, followed by a NUL in `buffer`. Empty if it cannot be read.
std::string_view read_small_file(const char* path, std::span<char> buffer);

using CpuSet = std::bitset<1024>;

/// The CPUs that any of its threads may run on. None if that cannot be read.
CpuSet allowed_cpus(const char* process);

struct CpuQuota {
    double cpus = 0;  ///< 0 for no quota
    /// The folder of the control group that sets it.
    std::array<char, PATH_MAX> folder{};
};

/// The tightest quota of its control group and those above it, in version 1 or 2 of cgroups.
CpuQuota cpu_quota(const char* process, const char* groups = "/sys/fs/cgroup");

}  // namespace ptk::platform
