// Which stretch of time each step answers for.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/ledger/between_steps.hpp"
#include "trace/model.hpp"

namespace ptk {

struct Window {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    /// From the step's begin mark to the window's start: the wait for earlier work.
    int64_t backlog_ns = 0;
    /// Before the window and after the last one of its lane, while work was waiting (between_steps.hpp).
    int64_t between_ns = 0;

    int64_t wall_ns() const { return end_ns - begin_ns; }
    int64_t elapsed_ns() const { return wall_ns() + between_ns; }
    bool operator==(const Window&) const = default;
};

/// A window ends at the step's end mark or with its last work, whichever is later. It starts at the begin mark, or when
/// earlier work on its lane and queues ends if that is later. So the windows of a lane never overlap.
class WindowTracker {
public:
    /// Call it for every step, in the source's order.
    Window next(const Catalog& catalog, const Step& step);
    /// Device work that belongs to no step holds up the steps behind it too.
    void add_unattributed(const Catalog& catalog, const EventSet& events);
    /// The earliest time in what it was given up to the first step or op, since an export writes those at once.
    /// Outputs count from there.
    int64_t origin_ns() const { return origin_ns_ == INT64_MAX ? 0 : origin_ns_; }

private:
    struct Busy {
        int64_t begin_ns;
        int64_t end_ns;
    };
    struct Queue {
        /// Other steps' and unattributed work that a later step may yet be found to have waited for.
        std::vector<Busy> work;
        int64_t first_ns = no_time;  ///< of the step in hand
        int64_t last_ns = no_time;
    };

    static int64_t take_earlier_work(Queue& queue);

    BetweenSteps between_;
    std::vector<int64_t> lane_ends_;
    std::vector<Queue> queues_;  ///< by track
    std::vector<uint32_t> used_;
    int64_t origin_ns_ = INT64_MAX;
    bool origin_is_fixed_ = false;
};

}  // namespace ptk
