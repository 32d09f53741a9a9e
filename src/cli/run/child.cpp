#include "cli/run/child.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/run/descriptors.hpp"
#include "cli/run/pipe.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

/// 0, or the errno that running it would give.
int why_not_runnable(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

}  // namespace

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        const int error = why_not_runnable(name);
        if (error != 0) throw Error(fmt::format("cannot run {}: {}", name, std::strerror(error)));
        return name;
    }
    const char* variable = std::getenv("PATH");
    const std::string folders = std::string{variable != nullptr ? variable : "/bin:/usr/bin"} + ':';
    for (size_t at = 0, end = 0; (end = folders.find(':', at)) != std::string::npos; at = end + 1) {
        std::string path = (end == at ? "." : folders.substr(at, end - at)) + '/' + name;
        if (why_not_runnable(path) == 0) return path;
    }
    throw Error(fmt::format(
        "cannot run {}: it was not found on PATH. {}", name,
        why_not_runnable(name) == 0 ? "For the one in this folder, write ./" + name : "Install it, or give its path"));
}

Child::Child(const std::string& path, const std::vector<std::string>& command, const Variables& variables) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);

    Pipe failure;
    pid_ = fork();
    if (pid_ < 0) throw Error(fmt::format("cannot run {}: {}", path, std::strerror(errno)));
    if (pid_ == 0) {
        for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
        relay_.restore_inherited_state();
        execvp(path.c_str(), arguments.data());
        failure.send(errno);
        _exit(EXIT_FAILURE);
    }
    failure.close_writing_end();
    if (const std::optional<int> error = failure.receive()) {
        waitpid(pid_, nullptr, 0);
        throw Error(fmt::format("cannot run {}: {}", path,
                                *error == ENOENT ? "its interpreter is missing" : std::strerror(*error)));
    }
    let_go_of_inherited_descriptors();
}

bool Child::wait_for(std::chrono::nanoseconds timeout) {
    if (status_) return true;
    if (!relay_.wait(pid_, timeout)) return false;
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG | WUNTRACED) != pid_) return false;
    if (!WIFSTOPPED(status)) {
        status_ = status;
    } else if (WSTOPSIG(status) == SIGTSTP) {
        // The shell watches us, not the program, to learn that the job has stopped.
        SignalRelay::take_default_action(SIGTSTP);
    }
    return status_.has_value();
}

int Child::pass_on_status() const {
    if (WIFEXITED(*status_)) return WEXITSTATUS(*status_);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    SignalRelay::take_default_action(WTERMSIG(*status_));
    return 128 + WTERMSIG(*status_);
}

}  // namespace ptk
