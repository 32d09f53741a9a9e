#include "cli/experiment/process_group.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "cli/run/child.hpp"
#include "core/platform/platform.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {
namespace {

constexpr off_t most_read_bytes = 1 << 20;
/// A program that prints without end must not fill the disk.
constexpr off_t most_kept_bytes = 64 << 20;

off_t size_of(std::FILE* file) { return lseek(fileno(file), 0, SEEK_END); }

std::string text_from(std::FILE* file, off_t offset) {
    std::string text(most_read_bytes, '\0');
    text.resize(static_cast<size_t>(std::max<ssize_t>(pread(fileno(file), text.data(), text.size(), offset), 0)));
    return text;
}

/// llama.cpp's first error, since the rest follow from it. Or else the last line that speaks of one, or the last line.
std::string last_complaint(const std::string& log) {
    constexpr size_t most_bytes = 200;
    std::string last;
    std::string last_error;
    std::istringstream lines{log};
    for (std::string line; std::getline(lines, line);) {
        if (const size_t level = line.find(" E "); level != std::string::npos && level == line.find(' ')) {
            return line.substr(level + 3, most_bytes);
        }
        if (!line.empty()) last = line.substr(0, most_bytes);
        if (line.find("rror") != std::string::npos || line.find("failed") != std::string::npos) last_error = last;
    }
    return last_error.empty() ? last : last_error;
}

/// If memory runs out, the system then kills the trial and not the user's other work.
void be_first_to_be_killed() {
    const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    [[maybe_unused]] const ssize_t written = write(score, "1000", 4);
}

}  // namespace

void ProcessGroup::start_guard() {
    guard_ = fork();
    if (guard_ < 0) throw Error(fmt::format("cannot start a process: {}", std::strerror(errno)));
    if (guard_ == 0) {
        platform::set_process_name("trial-guard");
        life_line_.close_writing_end();
        if (setpgid(0, 0) != 0) _exit(EXIT_FAILURE);
        life_line_.receive();
        kill(0, SIGKILL);
    }
    setpgid(guard_, guard_);
}

ProcessGroup::ProcessGroup(const std::vector<std::string>& command, const Variables& variables) {
    const std::string path = find_program(command[0]);
    if (!output_ || !errors_) throw Error(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);
    std::signal(SIGCHLD, SIG_DFL);
    adopt_orphans();
    earlier_family_ = family_of(getpid(), list_processes());
    start_guard();

    Pipe failure;
    program_ = fork();
    if (program_ == 0) {
        setpgid(0, guard_);
        be_first_to_be_killed();
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(fileno(output_.get()), STDOUT_FILENO);
        dup2(fileno(errors_.get()), STDERR_FILENO);
        execvp(path.c_str(), arguments.data());
        failure.send(errno);
        _exit(EXIT_FAILURE);
    }
    const int fork_error = errno;
    failure.close_writing_end();
    if (const std::optional<int> error = program_ < 0 ? fork_error : failure.receive()) {
        kill_all();
        throw Error(fmt::format("cannot run {}: {}", path,
                                *error == ENOENT ? "its interpreter is missing" : std::strerror(*error)));
    }
}

bool ProcessGroup::has_ended() {
    for (std::FILE* file : {output_.get(), errors_.get()}) {
        if (size_of(file) > most_kept_bytes && ftruncate(fileno(file), most_read_bytes) == 0) size_of(file);
    }
    int status = 0;
    if (!status_ && waitpid(program_, &status, WNOHANG) == program_) status_ = status;
    return status_.has_value();
}

void ProcessGroup::kill_all() {
    if (guard_ < 0) return;
    kill(-guard_, SIGKILL);
    waitpid(std::exchange(guard_, -1), nullptr, 0);
    if (!status_ && program_ > 0 && kill(program_, SIGKILL) == 0) waitpid(program_, nullptr, 0);
    // Whatever left the group becomes a child of this process when its parent ends.
    for (bool found = true; std::exchange(found, false);) {
        for (const ProcessState& process : list_processes()) {
            if (process.parent != getpid() || std::ranges::count(earlier_family_, process.pid) != 0) continue;
            found |= kill(process.pid, SIGKILL) == 0 && waitpid(process.pid, nullptr, 0) == process.pid;
        }
    }
}

std::string ProcessGroup::output() const { return text_from(output_.get(), 0); }

std::string ProcessGroup::failure() const {
    const int status = this->status();
    if (status == 0) return "";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return "was killed, as when memory runs out";
    const std::string said =
        last_complaint(text_from(errors_.get(), std::max<off_t>(size_of(errors_.get()) - most_read_bytes, 0)));
    return (WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                                : fmt::format("failed with exit code {}", WEXITSTATUS(status))) +
           (said.empty() ? "" : ", saying: " + said);
}

}  // namespace ptk
