// The queue through which the program's threads and CUPTI's pass launches and finished work to the reporter thread.
#pragma once

#include "cuda/activity.hpp"
#include "cuda/launches.hpp"

namespace ptk::cuda {

struct Mail {
    Vec<Launch> launches;
    Vec<Work> work;
    uint64_t dropped = 0;  ///< records that CUPTI or the probe had no room for, or could not read
};

/// Registers the queue through which the probe says how far it has reported.
void open_inbox();

void post_launch(const Launch& launch);

/// CUPTI's two buffer callbacks.
abi::BufferRequested on_buffer_requested;
abi::BufferCompleted on_buffer_completed;

/// Moves all that has arrived into `mail`, which must be empty.
void take_mail(Mail& mail);

/// Says that of all the mail taken so far, only work launched from `earliest` on is still to be recorded.
void report_pending_since(Ticks earliest);

}  // namespace ptk::cuda
