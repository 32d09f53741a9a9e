// The calls that launched device work, kept until CUPTI's records of that work have come.
#pragma once

#include <cstdint>

#include "core/base/vec.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::cuda {

/// What a call leads CUPTI to report.
enum class Expect : uint8_t {
    nothing,  ///< or there is no telling, as while a graph is being captured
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
    int64_t heard_ns = 0;  ///< when the table took it, or its latest record
};

/// Of two times, either of which may be nothing_pending.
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

    /// Forgets the launches of which no more will be heard. Returns when the earliest that may still have records to
    /// come was made, or nothing_pending. `on_unanswered` gets the kernels and graphs that had no record.
    Ticks settle(int64_t now_ns, void (*on_unanswered)(const Launch& launch));

    /// After CUPTI has dropped records: gives up waiting for each launch that may be missing one, and passes it on.
    void give_up(int64_t now_ns, void (*on_doubtful)(const Launch& launch));

    void release() { launches_.release(); }

private:
    Launch* find(uint32_t correlation) const;

    Vec<Launch> launches_;  ///< by correlation, which wraps
};

}  // namespace ptk::cuda
