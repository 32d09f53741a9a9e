// The program under `pertoken run`. It gets our terminal, process group, streams and signals as if we were not there.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "cli/attach/attach.hpp"
#include "cli/run/signal_relay.hpp"

namespace ptk {

/// The file that a shell would run for `name`. Throws an Error that says why there is none.
std::string find_program(const std::string& name);

class Child {
public:
    /// Throws Error if the program could not be started.
    Child(const std::string& path, const std::vector<std::string>& command, const Variables& variables);

    /// Passes signals on for up to `timeout`. True once the program has ended.
    bool wait_for(std::chrono::nanoseconds timeout);

    /// The program's exit code. If a signal ended it, the same signal ends this process here.
    int pass_on_status() const;

    bool succeeded() const { return status_ == 0; }
    /// As waitpid gives it, once the program has ended.
    int status() const { return status_.value_or(0); }
    pid_t pid() const { return pid_; }

private:
    SignalRelay relay_;
    pid_t pid_ = -1;
    std::optional<int> status_;
};

}  // namespace ptk
