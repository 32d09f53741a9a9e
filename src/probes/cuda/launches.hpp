// The calls that launched device work, kept until CUPTI's records of that work have come.
#pragma once

#include <cstdint>

#include "core/base/vec.hpp"
#include "cuda/captures.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::cuda {

/// What a call leads CUPTI to report.
enum class Expect : uint8_t {
    nothing,  ///< no record, or it is unknown, as while a graph is being captured
    copy,     ///< a record, unless the copy was empty or stayed on the host
    kernel,
    graph,  ///< any number of records, perhaps in several deliveries
};

struct Launch {
    uint32_t correlation = 0;
    /// A driver call within a runtime call may have an id of its own. Its entry only leads to the outer call's.
    uint32_t outer_correlation = 0;
    Origin origin;
    Ticks submit{};
    Expect expect = Expect::nothing;
    bool timed = true;     ///< its step is not one that --every skips
    bool counted = false;  ///< the call itself raised the count of dispatches
    bool waited = false;   ///< the call is known as a wait for the device
    bool answered = false;
    GraphOp op;            ///< the engine's op that a kernel is part of, where that is known
    Capture capture;       ///< likewise for the kernels of a graph
    int64_t heard_ns = 0;  ///< when it was added, or when its latest record came
};

/// The earlier of two times. One that is nothing_pending is ignored.
constexpr Ticks earlier(Ticks first, Ticks second) {
    return first == nothing_pending || (second != nothing_pending && ticks_between(second, first) > 0) ? second : first;
}

/// One thread at a time may use it.
class Launches {
public:
    /// False if there is no room.
    bool add(Launch launch, int64_t now_ns);

    /// The launch of a record that has come, or null. It is good until the table next changes.
    Launch* answer(uint32_t correlation, int64_t now_ns);

    /// Forgets the launches that can get no more records. Returns the time of the earliest launch that still awaits
    /// one, or nothing_pending. `on_unanswered` gets the kernels and graphs that never had a record.
    Ticks settle(int64_t now_ns, void (*on_unanswered)(const Launch& launch));

    /// After CUPTI has dropped records: gives up waiting for each launch that may be missing one, and calls
    /// `on_given_up` with it.
    void give_up(int64_t now_ns, void (*on_given_up)(const Launch& launch));

    void release() { launches_.release(); }

private:
    Launch* find(uint32_t correlation) const;

    Vec<Launch> launches_;  ///< by correlation, which wraps
};

}  // namespace ptk::cuda
