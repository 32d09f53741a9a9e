// What a probe needs to report device work, which it learns of late and often on another thread. It is private, like
// probe_api.hpp. core/devices/device_clock.hpp turns a device's ticks into monotonic time, and HostClock turns that
// into Ticks.
//
// A probe need not know of --step-on: the command matches it against the names of spans and ops. A name that is
// neither, such as a label around several ops, is matched too if it is recorded as an Interval that is in_flight. Steps
// made by --step-on get the counts of pertoken_count() and pertoken_private_count_for(). They miss those of the inline
// C++ call, which records no time.
#pragma once

#include <pertoken/pertoken.h>

#include <cstddef>
#include <cstdint>

#include "core/devices/device_clock.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk {

/// Who launched something, and when. It belongs to `step` if that is set, else to the step that the thread was in at
/// that time, else to the only one that was open then.
struct Origin {
    pertoken_step step{};
    uint64_t tid = 0;  ///< the system's id of the thread, or 0 if it is not known
    Ticks at{};        ///< when the launch call began
};

struct DeviceOp {
    pertoken_site site{};  ///< of the line op, comm or transfer
    pertoken_queue queue{};
    Origin launch;
    Ticks submit{};  ///< when the launch call returned, or 0 if unknown. A wait after this is `gap`
    Ticks begin{};
    Ticks end{};
    Shape shape;
};

/// Converts between CLOCK_MONOTONIC and Ticks, to some tens of nanoseconds. Take a fresh one for each batch of times.
struct HostClock {
    ClockPair pair;
    double ns_per_tick = 1;

    Ticks to_ticks(int64_t ns) const {
        const int64_t ticks = whole_ns(static_cast<double>(ns - pair.ns) / ns_per_tick);
        return Ticks{raw(pair.ticks) + static_cast<uint64_t>(ticks)};
    }
    int64_t to_ns(Ticks ticks) const {
        return pair.ns + whole_ns(static_cast<double>(ticks_between(pair.ticks, ticks)) * ns_per_tick);
    }
};

/// For pertoken_private_queue_pending_since().
inline constexpr Ticks nothing_pending{};

}  // namespace ptk

/// A call takes about 150 ns.
PTK_PRIVATE_CALL(ptk::HostClock, pertoken_private_host_clock);

/// The calling thread, its own step, and now. It makes no system call.
PTK_PRIVATE_CALL(ptk::Origin, pertoken_private_origin);

/// Makes a queue: each call makes another, up to a few thousand, so reuse those of queues that were destroyed.
PTK_PRIVATE_CALL(pertoken_queue, pertoken_private_queue_register, const char* device, const char* name);

/// Whether the engine has made a queue of its own, and so hands in its own timestamps.
PTK_PRIVATE_CALL(bool, pertoken_private_engine_times_ops);

/// Says that all work launched on `queue` before `launch` has been recorded, or with nothing_pending that all has. The
/// reader holds back steps that end after `launch`, and marks them incomplete if `launch` has not advanced within ten
/// seconds or when the process ends. Call this when a launch finds the queue with nothing pending, and after recording
/// ops; calls for one queue must not race. A source that cannot tell its queues apart, such as CUPTI, registers one
/// just for this.
PTK_PRIVATE_CALL(void, pertoken_private_queue_pending_since, pertoken_queue queue, ptk::Ticks launch);

/// Any thread may record any queue's ops, in any order. An op takes 2 ring records, 2 more with a shape, and 3 more
/// unless it shares its queue, launch and submit with the one before it in `ops`.
PTK_PRIVATE_CALL(void, pertoken_private_record_device_ops, const ptk::DeviceOp* ops, size_t count);

/// A span of the thread `origin.tid`, from `origin.at` to `end`. It raises no count, even on the line sync.
PTK_PRIVATE_CALL(void, pertoken_private_record_span_for, const ptk::Origin* origin, pertoken_site site, ptk::Ticks end);

/// Raises a count (such as PERTOKEN_COUNT_DISPATCHES) in the process's totals and in the step of `origin`.
PTK_PRIVATE_CALL(void, pertoken_private_count_for, const ptk::Origin* origin, uint32_t count, uint64_t amount);

/// Says that device work launched at `origin` was not timed, though it should have been. Its step keeps its counts and
/// stays out of the ledger. Give the reason with pertoken_detail_note(). Do not call it for a device that can time
/// nothing, or no step would have a ledger.
PTK_PRIVATE_CALL(void, pertoken_private_record_untimed, const ptk::Origin* origin);
