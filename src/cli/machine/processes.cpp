#include "cli/machine/processes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace ptk {

std::string read_process_file(pid_t pid, std::string_view name) {
    std::ostringstream text;
    text << std::ifstream{fmt::format("/proc/{}/{}", pid, name)}.rdbuf();
    return text.str();
}

std::vector<ProcessState> list_processes() {
    const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
    std::vector<ProcessState> processes;
    std::error_code error;
    for (std::filesystem::directory_iterator entry{"/proc", error}, end; entry != end; entry.increment(error)) {
        const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
        // "PID (NAME) STATE PARENT", nine other fields, and then the user and system times. NAME may hold anything.
        const std::string line = pid > 0 ? read_process_file(pid, "stat") : "";
        const size_t open = line.find('(');
        const size_t close = line.rfind(')');
        if (open == std::string::npos || close == std::string::npos) continue;
        ProcessState process{.pid = pid, .name = line.substr(open + 1, close - open - 1)};
        std::istringstream fields{line.substr(close + 1)};
        std::string skipped;
        fields >> skipped >> process.parent;
        for (int i = 0; i < 9; ++i) fields >> skipped;
        int64_t user_ticks = 0;
        int64_t system_ticks = 0;
        if (!(fields >> user_ticks >> system_ticks)) continue;
        process.cpu_ns = (user_ticks + system_ticks) * tick_ns;
        processes.push_back(std::move(process));
    }
    return processes;
}

std::vector<pid_t> family_of(pid_t root, const std::vector<ProcessState>& processes) {
    std::multimap<pid_t, pid_t> children;
    for (const ProcessState& process : processes) children.emplace(process.parent, process.pid);
    std::vector family{root};
    for (size_t i = 0; i < family.size(); ++i) {
        while (const auto child = children.extract(family[i])) family.push_back(child.mapped());
    }
    return family;
}

}  // namespace ptk
