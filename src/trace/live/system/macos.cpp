// processes.hpp and cpu_totals.hpp on macOS, which has neither affinity nor quotas.
#ifdef __APPLE__

#include <libproc.h>
#include <mach/mach.h>
#include <mach/mach_time.h>
#include <unistd.h>

#include <algorithm>

#include "core/platform/platform.hpp"
#include "trace/live/system/cpu_totals.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {
namespace {

int64_t to_ns(uint64_t mach_ticks) {
    mach_timebase_info_data_t base{1, 1};
    mach_timebase_info(&base);
    return static_cast<int64_t>(mach_ticks * base.numer / base.denom);
}

template <class Info>
std::optional<Info> info_of(pid_t pid, int flavor, uint64_t argument = 0) {
    Info info{};
    return proc_pidinfo(pid, flavor, argument, &info, sizeof info) == sizeof info ? std::optional{info} : std::nullopt;
}

std::optional<rusage_info_v4> usage_of_process(pid_t pid) {
    rusage_info_v4 usage{};
    if (proc_pid_rusage(pid, RUSAGE_INFO_V4, reinterpret_cast<rusage_info_t*>(&usage)) != 0) return std::nullopt;
    return usage;
}

int64_t machine_busy_ns() {
    static const host_t host = mach_host_self();
    host_cpu_load_info_data_t load{};
    mach_msg_type_number_t words = HOST_CPU_LOAD_INFO_COUNT;
    host_statistics(host, HOST_CPU_LOAD_INFO, reinterpret_cast<host_info_t>(&load), &words);
    const int64_t ticks =
        int64_t{load.cpu_ticks[CPU_STATE_USER]} + load.cpu_ticks[CPU_STATE_SYSTEM] + load.cpu_ticks[CPU_STATE_NICE];
    return ticks * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

}  // namespace

std::string read_process_file(pid_t /*pid*/, std::string_view /*name*/) { return ""; }

std::optional<ProcessState> state_of_process(pid_t pid) {
    const auto all = info_of<proc_taskallinfo>(pid, PROC_PIDTASKALLINFO);
    if (!all) return std::nullopt;
    const std::string_view name{all->pbsd.pbi_comm, sizeof all->pbsd.pbi_comm};
    return ProcessState{pid, static_cast<pid_t>(all->pbsd.pbi_ppid), std::string{name.substr(0, name.find('\0'))},
                        to_ns(all->ptinfo.pti_total_user + all->ptinfo.pti_total_system)};
}

std::vector<ProcessState> list_processes() {
    std::vector<pid_t> pids(static_cast<size_t>(std::max(proc_listallpids(nullptr, 0), 0)) + 64);
    pids.resize(
        static_cast<size_t>(std::max(proc_listallpids(pids.data(), static_cast<int>(pids.size() * sizeof(pid_t))), 0)));
    std::vector<ProcessState> processes;
    for (const pid_t pid : pids) {
        if (auto process = pid > 0 ? state_of_process(pid) : std::nullopt) processes.push_back(std::move(*process));
    }
    return processes;
}

pid_t pid_of_owner(int /*descriptor*/, pid_t stated) { return stated; }

void adopt_orphans() {}

std::optional<int64_t> storage_bytes_of(pid_t pid) {
    const auto usage = usage_of_process(pid);
    if (!usage) return std::nullopt;
    return static_cast<int64_t>(
        std::max(usage->ri_diskio_bytesread, usage->ri_pageins * static_cast<uint64_t>(getpagesize())));
}

platform::CpuSet cpus_allowed_to(pid_t /*pid*/) {
    platform::CpuSet all;
    for (size_t cpu = 0; cpu < std::min<size_t>(platform::usable_cores(), all.size()); ++cpu) all[cpu] = true;
    return all;
}

CpuLimits cpu_limits_of(pid_t pid) {
    const unsigned fast = platform::performance_cores();
    return {.allowed = cpus_allowed_to(pid), .cores = fast != 0 ? fast : platform::usable_cores()};
}

std::optional<CpuTotals> cpu_totals_of(pid_t pid, const CpuLimits& /*limits*/) {
    const auto usage = usage_of_process(pid);
    if (!usage) return std::nullopt;
    const int64_t ran_ns = to_ns(usage->ri_user_time + usage->ri_system_time);
    // A thread that runs is runnable too.
    CpuTotals totals{.process_ran = ran_ns,
                     .cpus_busy = machine_busy_ns(),
                     .process_queued = to_ns(usage->ri_runnable_time) - ran_ns,
                     .has_stolen = false};
    std::vector<uint64_t> threads(1024);
    const int bytes =
        proc_pidinfo(pid, PROC_PIDLISTTHREADS, 0, threads.data(), static_cast<int>(threads.size() * sizeof(uint64_t)));
    threads.resize(static_cast<size_t>(std::max(bytes, 0)) / sizeof(uint64_t));
    for (const uint64_t handle : threads) {
        // A handle is an address on the thread's own pages, and these times are in nanoseconds.
        if (const auto thread = info_of<proc_threadinfo>(pid, PROC_PIDTHREADINFO, handle))
            totals.threads[static_cast<pid_t>(handle >> 12)].ran =
                static_cast<int64_t>(thread->pth_user_time + thread->pth_system_time);
    }
    return totals.threads.empty() ? std::nullopt : std::optional{totals};
}

}  // namespace ptk

#endif
