// The time between two steps of a lane is part of a token's cost whenever work was waiting: a request was open or, with
// no requests, the later step goes on generating. Only a wait for new work is idle.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

class BetweenSteps {
public:
    /// Call it for every step, in the source's order, with its window. Draft passes are left out of the result, since
    /// they are counted apart.
    int64_t before(const Catalog& catalog, const Step& step, int64_t begin_ns, int64_t end_ns);

private:
    struct LaneState {
        int64_t end_ns = no_time;
        bool was_usable = false;
        uint64_t context = 0;
        /// Its process's, when its last step ended.
        int64_t drafted_ns = 0;
    };
    struct ProcessState {
        int64_t drafted_ns = 0;
        int64_t main_end_ns = no_time;
    };

    /// Since when the step's work had been waiting: no_time for "since before the last step", or INT64_MAX for never.
    int64_t waiting_since(const Step& step, const LaneState& lane);
    void forget_ended(const EventSet& events);

    std::vector<LaneState> lanes_;
    std::vector<ProcessState> processes_;
    /// The requests that have been in a step, and the number of the latest.
    std::map<int64_t, uint64_t> requests_;
    uint64_t steps_ = 0;
};

}  // namespace ptk
