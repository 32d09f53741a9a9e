#include "cli/io/stop_signals.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace ptk {
namespace {

std::atomic<bool> requested;

}  // namespace

void catch_stop_signals() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
        action.sa_handler = [](int) { requested = true; };
        action.sa_flags = SA_RESTART;
        sigaction(signal, &action, nullptr);
    }
}

bool stop_requested() { return requested; }

void sleep_unless_signalled(std::chrono::nanoseconds time) {
    const timespec length{static_cast<time_t>(time.count() / std::nano::den),
                          static_cast<long>(time.count() % std::nano::den)};
    if (!requested) nanosleep(&length, nullptr);
}

bool wait_for_stdin(std::chrono::nanoseconds time) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count())) > 0;
}

}  // namespace ptk
