#include "core/platform/cpus.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/platform/host_state.hpp"

namespace ptk::platform {
namespace {

using Path = std::array<char, PATH_MAX>;

std::string_view read_within(const char* folder, const char* name, std::span<char> buffer) {
    Path path{};
    const int length = std::snprintf(path.data(), path.size(), "%s/%s", folder, name);
    return length < PATH_MAX ? read_small_file(path.data(), buffer) : "";
}

/// Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has a file for each, with -1 for no quota.
double quota_set_in(const char* folder) {
    std::array<char, 64> text{};
    long long quota = 0;
    long long period = 0;
    if (!read_within(folder, "cpu.max", text).empty()) {
        char* rest = nullptr;
        quota = std::strtoll(text.data(), &rest, 10);
        period = std::strtoll(rest, nullptr, 10);
    } else if (!read_within(folder, "cpu.cfs_quota_us", text).empty()) {
        quota = std::strtoll(text.data(), nullptr, 10);
        if (!read_within(folder, "cpu.cfs_period_us", text).empty()) period = std::strtoll(text.data(), nullptr, 10);
    }
    return quota > 0 && period > 0 ? static_cast<double>(quota) / static_cast<double>(period) : 0;
}

/// Each line of `listing` is "NUMBER:CONTROLLERS:PATH". Version 2's has no controllers, and yields to version 1's.
Path folder_of_group(std::string_view listing, const char* groups) {
    Path folder{};
    while (!listing.empty()) {
        std::string_view line{listing.data(), std::min(listing.find('\n'), listing.size())};
        listing.remove_prefix(std::min(line.size() + 1, listing.size()));
        line.remove_prefix(line.find(':') + 1);
        const std::string_view controllers{line.data(), std::min(line.find(':'), line.size())};
        line.remove_prefix(line.find(':') + 1);
        const bool has_cpu = controllers == "cpu" || controllers.starts_with("cpu,") || controllers.ends_with(",cpu");
        if (!has_cpu && !controllers.empty()) continue;
        std::snprintf(folder.data(), folder.size(), "%s%s%.*s", groups, has_cpu ? "/cpu" : "",
                      static_cast<int>(line.size()), line.data());
        if (has_cpu) break;
    }
    return folder;
}

}  // namespace

std::string_view read_small_file(const char* path, std::span<char> buffer) {
    const Undisturbed undisturbed;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t count = fd >= 0 ? read(fd, buffer.data(), buffer.size() - 1) : 0;
    if (fd >= 0) close(fd);
    const auto size = static_cast<size_t>(std::max<ssize_t>(count, 0));
    buffer[size] = '\0';
    return {buffer.data(), size};
}

CpuSet allowed_cpus([[maybe_unused]] const char* process) {
#ifdef __linux__
    const Undisturbed undisturbed;
    Path tasks{};
    std::snprintf(tasks.data(), tasks.size(), "%s/task", process);
    DIR* listing = opendir(tasks.data());
    if (listing == nullptr) return {};
    cpu_set_t all{};
    while (const dirent* entry = readdir(listing)) {
        const auto thread = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
        if (cpu_set_t own; thread > 0 && sched_getaffinity(thread, sizeof own, &own) == 0) CPU_OR(&all, &all, &own);
    }
    closedir(listing);
    CpuSet allowed;
    for (size_t cpu = 0; cpu < allowed.size(); ++cpu) allowed[cpu] = CPU_ISSET(cpu, &all);
    return allowed;
#else
    return {};
#endif
}

CpuQuota cpu_quota(const char* process, const char* groups) {
    const KeepErrno kept;
    std::array<char, 4096> listing{};
    Path folder = folder_of_group(read_within(process, "cgroup", listing), groups);
    CpuQuota tightest;
    // A container may see its own group at the top, where the longer paths do not exist.
    for (size_t size = std::strlen(folder.data()); size >= std::strlen(groups);) {
        const double cpus = quota_set_in(folder.data());
        if (cpus > 0 && (tightest.cpus == 0 || cpus < tightest.cpus)) tightest = {cpus, folder};
        size = std::string_view{folder.data(), size}.rfind('/');
        if (size == std::string_view::npos) break;
        folder[size] = '\0';
    }
    return tightest;
}

}  // namespace ptk::platform
