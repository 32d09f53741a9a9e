#include "cli/run/signal_relay.hpp"

#include <sys/select.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <vector>

#include "cli/run/descriptors.hpp"
#include "core/platform/platform.hpp"

namespace ptk {
namespace {

using namespace std::chrono_literals;

/// All but those that cannot be caught, that our own faults and limits raise, and that the terminal stops us with.
const std::vector<int>& relayed() {
    static const std::vector<int> signals = [] {
        constexpr std::array ours{SIGKILL, SIGSTOP, SIGCHLD, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                  SIGTRAP, SIGSYS,  SIGPIPE, SIGXFSZ, SIGXCPU, SIGTTIN, SIGTTOU};
        std::vector<int> all;
        for (int signal = 1; signal < NSIG; ++signal) {
            // The C library refuses those that it keeps for itself.
            if (std::ranges::count(ours, signal) == 0 && sigaction(signal, nullptr, nullptr) == 0)
                all.push_back(signal);
        }
        return all;
    }();
    return signals;
}

/// A service manager signals its processes one by one, so the witness may get its copy a little after us.
constexpr auto witness_patience = 20ms;

std::array<volatile sig_atomic_t, NSIG> arrived{};
std::array<struct sigaction, NSIG> inherited_actions{};

void note_arrival(int signal) { arrived[signal] = 1; }

bool take_arrival(int signal) {
    const bool had = arrived[signal] != 0;
    arrived[signal] = 0;
    return had;
}

/// What stays blocked even while we wait.
sigset_t always_blocked() {
    sigset_t signals{};
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    return signals;
}

/// Sleeps until a signal has been noted, or for `timeout`.
void await_signal(std::chrono::nanoseconds timeout) {
    const timespec limit{static_cast<time_t>(timeout / 1s), static_cast<long>((timeout % 1s).count())};
    const sigset_t mask = always_blocked();
    pselect(0, nullptr, nullptr, nullptr, &limit, &mask);
}

}  // namespace

SignalRelay::SignalRelay() {
    sigset_t blocked = always_blocked();
    sigaddset(&blocked, SIGCHLD);
    for (const int signal : relayed()) sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &inherited_mask_);
    struct sigaction noting {};
    noting.sa_handler = note_arrival;
    sigaction(SIGCHLD, &noting, &inherited_child_action_);
    for (const int signal : relayed()) sigaction(signal, &noting, &inherited_actions[signal]);

    // Forked twice, so that the program is our only child for whoever looks for it.
    const pid_t between = fork();
    if (between == 0) {
        if (fork() == 0) be_witness();
        _exit(0);
    }
    if (between > 0) waitpid(between, nullptr, 0);
    questions_.close_reading_end();
    answers_.close_writing_end();
}

void SignalRelay::be_witness() {
    // Under another name, or `pkill pertoken` would look like a signal to the group.
    platform::set_process_name("signal-witness");
    for (const int fd : open_descriptors()) {
        if (fd != questions_.reading_end() && fd != answers_.writing_end()) close(fd);
    }
    while (const std::optional<int> signal = questions_.receive()) {
        const auto deadline = std::chrono::steady_clock::now() + witness_patience;
        while (arrived[*signal] == 0 && std::chrono::steady_clock::now() < deadline) await_signal(witness_patience);
        answers_.send(take_arrival(*signal));
    }
    _exit(0);
}

bool SignalRelay::witness_got(int signal) {
    constexpr int answer_timeout_ms = 2000;
    while (answers_.receive(0)) {
        // An answer that came too late for an earlier question.
    }
    questions_.send(signal);
    return answers_.receive(answer_timeout_ms).value_or(0) != 0;
}

void SignalRelay::restore_inherited_state() const {
    sigaction(SIGCHLD, &inherited_child_action_, nullptr);
    for (const int signal : relayed()) sigaction(signal, &inherited_actions[signal], nullptr);
    pthread_sigmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

bool SignalRelay::wait(pid_t program, std::chrono::nanoseconds timeout) {
    await_signal(timeout);
    for (const int signal : relayed()) {
        if (take_arrival(signal) && !witness_got(signal)) kill(program, signal);
    }
    return take_arrival(SIGCHLD);
}

void SignalRelay::take_default_action(int signal) {
    struct sigaction by_default {};
    struct sigaction ours {};
    by_default.sa_handler = SIG_DFL;
    sigaction(signal, &by_default, &ours);
    sigset_t only{};
    sigemptyset(&only);
    sigaddset(&only, signal);
    // Raised while it is blocked, so that it is one with any copy that is pending already.
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
    sigaction(signal, &ours, nullptr);
}

}  // namespace ptk
