// A trial's program and all that it starts. None of them outlives this object, or this process.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/attach/attach.hpp"
#include "cli/run/pipe.hpp"

namespace ptk {

class ProcessGroup {
public:
    /// The program has no input and no terminal, and its output is kept aside. Throws Error if it cannot be started.
    ProcessGroup(const std::vector<std::string>& command, const Variables& variables);
    ProcessGroup(const ProcessGroup&) = delete;
    ProcessGroup& operator=(const ProcessGroup&) = delete;
    ~ProcessGroup() { kill_all(); }

    bool has_ended();
    void kill_all();

    /// As waitpid gives it, once the program has ended.
    int status() const { return status_.value_or(0); }
    /// The start of its standard output.
    std::string output() const;
    /// Completes "it ...", with the last thing that it complained of. Empty unless it ended with a failure.
    std::string failure() const;

private:
    using TemporaryFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

    void start_guard();

    TemporaryFile output_{std::tmpfile(), std::fclose};
    TemporaryFile errors_{std::tmpfile(), std::fclose};
    /// Only this process can write to it, so the guard sees it close however this process ends.
    Pipe life_line_;
    /// A shell may hand children down, such as the reader of a >(...), and they are not the trial's.
    std::vector<pid_t> earlier_family_;
    pid_t guard_ = -1;
    pid_t program_ = -1;
    std::optional<int> status_;
};

}  // namespace ptk
