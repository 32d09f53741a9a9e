// Lets a verb that runs until it is told to stop end in good order.
#pragma once

#include <chrono>

namespace ptk {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT only ask for a stop, unless they were being ignored.
void catch_stop_signals();
bool stop_requested();

/// A signal cuts it short.
void sleep_unless_signalled(std::chrono::nanoseconds time);

/// Sleeps like that, but no longer than stdin is silent. Returns whether it has input or has ended.
bool wait_for_stdin(std::chrono::nanoseconds time);

}  // namespace ptk
