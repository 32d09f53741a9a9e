// Gives the program each signal that is meant for it exactly once.
//
// A signal from the terminal, or to the process group or service, reaches the program by itself, and a second copy
// does harm: llama-server takes two interrupts as an order to quit without cleaning up. A signal to our pid alone must
// be passed on. The two look alike, so a witness tells them apart: an idle process of the same group, which gets only
// the first kind.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>

#include "cli/run/pipe.hpp"

namespace ptk {

class SignalRelay {
public:
    /// From here on no relayed signal ends this process, and a broken pipe or an oversized file is a plain error.
    SignalRelay();

    /// In the forked child: puts back the mask and dispositions that we were started with.
    void restore_inherited_state() const;

    /// Relays to `program` for up to `timeout`. Returns true at once if a child may have ended or stopped.
    bool wait(pid_t program, std::chrono::nanoseconds timeout);

    /// Ends or stops this process as `signal` would by default.
    static void take_default_action(int signal);

private:
    [[noreturn]] void be_witness();
    bool witness_got(int signal);

    sigset_t inherited_mask_{};
    struct sigaction inherited_child_action_ {};
    Pipe questions_;
    Pipe answers_;
};

}  // namespace ptk
