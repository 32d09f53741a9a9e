#ifdef __linux__

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "trace/live/system/cpu_totals.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {
namespace {

int64_t next_number(const char*& text) {
    char* rest = nullptr;
    const int64_t number = std::strtoll(text, &rest, 10);
    text = rest;
    return number;
}

/// A CPU's line is "cpuN USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL", in the clock's ticks.
void add_machine(CpuTotals& totals, const platform::CpuSet& allowed) {
    const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
    std::ifstream stat{"/proc/stat"};
    for (std::string line; std::getline(stat, line) && line.starts_with("cpu");) {
        const char* text = line.c_str() + 3;
        const auto cpu = *text == ' ' ? allowed.size() : static_cast<size_t>(next_number(text));
        if (cpu >= allowed.size() || !allowed[cpu]) continue;
        std::array<int64_t, 8> ticks{};
        for (int64_t& each : ticks) each = next_number(text);
        totals.cpus_busy += (ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6]) * tick_ns;
        totals.cpus_stolen += ticks[7] * tick_ns;
    }
}

/// Version 1 of cgroups counts it in nanoseconds, and version 2 in microseconds.
int64_t throttled_ns(const std::string& folder) {
    std::ifstream stat{folder + "/cpu.stat"};
    std::string name;
    for (int64_t value = 0; stat >> name >> value;) {
        if (name == "throttled_time") return value;
        if (name == "throttled_usec") return value * 1000;
    }
    return 0;
}

/// It never changes, and there is a file to read for each CPU.
const std::string& core_of(size_t cpu) {
    static std::map<size_t, std::string> known;
    const auto [entry, is_new] = known.try_emplace(cpu, std::to_string(cpu));
    if (is_new)
        std::ifstream{fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)} >> entry->second;
    return entry->second;
}

}  // namespace

platform::CpuSet cpus_allowed_to(pid_t pid) { return platform::allowed_cpus(fmt::format("/proc/{}", pid).c_str()); }

CpuLimits cpu_limits_of(pid_t pid) {
    const std::string process = fmt::format("/proc/{}", pid);
    const platform::CpuQuota quota = platform::cpu_quota(process.c_str());
    CpuLimits limits{
        .allowed = platform::allowed_cpus(process.c_str()), .quota = quota.cpus, .quota_folder = quota.folder.data()};
    std::set<std::string_view> cores;
    for (size_t cpu = 0; cpu < limits.allowed.size(); ++cpu) {
        if (limits.allowed[cpu]) cores.insert(core_of(cpu));
    }
    limits.cores = static_cast<unsigned>(cores.size());
    return limits;
}

std::optional<CpuTotals> cpu_totals_of(pid_t pid, const CpuLimits& limits) {
    const std::optional<ProcessState> process = state_of_process(pid);
    if (!process) return std::nullopt;
    CpuTotals totals{.process_ran = process->cpu_ns};
    std::error_code gone;
    for (std::filesystem::directory_iterator task{fmt::format("/proc/{}/task", pid), gone}, end; task != end;
         task.increment(gone)) {
        std::array<char, 96> buffer{};
        const char* text = buffer.data();
        if (platform::read_small_file((task->path().native() + "/schedstat").c_str(), buffer).empty()) continue;
        const char* name = task->path().c_str() + task->path().native().rfind('/') + 1;
        CpuTotals::Thread& thread = totals.threads[static_cast<pid_t>(next_number(name))];
        thread.ran = next_number(text);
        thread.queued = next_number(text);
    }
    if (totals.threads.empty()) return std::nullopt;
    if (limits.quota > 0) totals.throttled = throttled_ns(limits.quota_folder);
    add_machine(totals, limits.allowed);
    return totals;
}

}  // namespace ptk

#endif
