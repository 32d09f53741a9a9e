#ifdef __linux__

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "trace/live/system/processes.hpp"

namespace ptk {

std::string read_process_file(pid_t pid, std::string_view name) {
    std::ostringstream text;
    text << std::ifstream{fmt::format("/proc/{}/{}", pid, name)}.rdbuf();
    return text.str();
}

std::optional<ProcessState> state_of_process(pid_t pid) {
    // "PID (NAME) STATE PARENT", nine other fields, and then the user and system times. NAME may hold anything.
    const std::string line = read_process_file(pid, "stat");
    const size_t open = line.find('(');
    const size_t close = line.rfind(')');
    if (open == std::string::npos || close == std::string::npos) return std::nullopt;
    ProcessState process{.pid = pid, .name = line.substr(open + 1, close - open - 1)};
    std::istringstream fields{line.substr(close + 1)};
    std::string skipped;
    fields >> skipped >> process.parent;
    for (int i = 0; i < 9; ++i) fields >> skipped;
    int64_t user_ticks = 0;
    int64_t system_ticks = 0;
    if (!(fields >> user_ticks >> system_ticks)) return std::nullopt;
    process.cpu_ns = (user_ticks + system_ticks) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
    // The threads are field 20, and the CPU is field 39.
    int64_t threads = 0;
    for (int i = 16; i < 20; ++i) fields >> skipped;
    fields >> threads;
    for (int i = 21; i < 39; ++i) fields >> skipped;
    if (size_t cpu = 0; threads == 1 && fields >> cpu) process.last_cpu = cpu;
    return process;
}

std::vector<ProcessState> list_processes() {
    std::vector<ProcessState> processes;
    std::error_code error;
    for (std::filesystem::directory_iterator entry{"/proc", error}, end; entry != end; entry.increment(error)) {
        const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
        if (auto process = pid > 0 ? state_of_process(pid) : std::nullopt) processes.push_back(std::move(*process));
    }
    return processes;
}

pid_t pid_of_owner(int descriptor, pid_t /*stated*/) {
    struct stat file {};
    if (fstat(descriptor, &file) != 0) return 0;
    // Each line is "NUMBER: KIND MODE ACCESS PID DEVICE:INODE ...".
    const std::string wanted = fmt::format("{:02x}:{:02x}:{}", major(file.st_dev), minor(file.st_dev), file.st_ino);
    std::ifstream locks{"/proc/locks"};
    for (std::string line; std::getline(locks, line);) {
        std::string skipped;
        std::string access;
        std::string place;
        pid_t pid = 0;
        std::istringstream{line} >> skipped >> skipped >> skipped >> access >> pid >> place;
        if (place == wanted && access == "WRITE") return pid;
    }
    return 0;
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::optional<int64_t> storage_bytes_of(pid_t pid) {
    constexpr std::string_view key = "\nread_bytes: ";
    const std::string text = read_process_file(pid, "io");
    const size_t at = text.find(key);
    if (at == std::string::npos) return std::nullopt;
    return std::strtoll(text.c_str() + at + key.size(), nullptr, 10);
}

}  // namespace ptk

#endif
