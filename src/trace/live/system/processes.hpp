// What the system tells any user of the machine's processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptk {

struct ProcessState {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;
    /// Of all its threads, since it started.
    int64_t cpu_ns = 0;
    /// Where it last ran, if it has one thread and the system says.
    std::optional<size_t> last_cpu{};
};

std::optional<ProcessState> state_of_process(pid_t pid);
std::vector<ProcessState> list_processes();

/// The process that holds a lock on the open file, and calls itself `stated`, as this pid namespace numbers it. 0 if
/// that cannot be seen.
pid_t pid_of_owner(int descriptor, pid_t stated);

/// What it has read from storage, with page-ins. Nothing for another user's process.
std::optional<int64_t> storage_bytes_of(pid_t pid);

/// `root`, and those of `processes` that descend from it.
std::vector<pid_t> family_of(pid_t root, const std::vector<ProcessState>& processes);

/// From now on, a descendant of this process whose parent ends becomes its child, and so stays in its family.
void adopt_orphans();

/// A file in its folder under /proc. Empty on macOS, once it has gone, or if it is another user's and private.
std::string read_process_file(pid_t pid, std::string_view name);

}  // namespace ptk
