// An op on the CPU is many threads. This splits its time into what they were doing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/ledger/ledger.hpp"
#include "trace/model.hpp"

namespace ptk {

/// Of the time of ops on the CPU. What is in neither wait is work.
struct WorkerTimes {
    int64_t op_ns = 0;
    /// At barriers, but for what follows from the next.
    int64_t each_other_ns = 0;
    /// In a run queue, throttled or stolen. A worker that waits at a barrier for one that has lost its CPU counts here.
    int64_t cpu_ns = 0;
    /// All the time at barriers, whatever its cause.
    int64_t barrier_ns = 0;
    bool has_barriers = false;
    bool has_system = false;

    int64_t working_ns() const { return op_ns - each_other_ns - cpu_ns; }
    bool is_known() const { return op_ns != 0 && (has_barriers || has_system); }
    WorkerTimes& operator+=(const WorkerTimes& other);
    /// The part of this that is in ops that took `total_ns`, of which `barriers_ns` at barriers.
    WorkerTimes part(int64_t total_ns, int64_t barriers_ns) const;
};

/// Those that were measured, under the names that outputs give them.
std::vector<std::pair<std::string_view, int64_t>> worker_states(const WorkerTimes& times);

/// What the system said of a process's CPUs. Each is a number of CPUs or threads, as a mean over `ns` of its steps.
struct CpuUse {
    double ns = 0;
    double running = 0;
    /// In a run queue, throttled or stolen.
    double waiting = 0;
    double stolen = 0;
    double throttled = 0;
    /// Other processes' work on the CPUs that it may run on.
    double others = 0;
    double threads = 0;
    double allowed = 0;
    double cores = 0;
    double quota = 0;
    bool has_stolen = true;

    /// What affinity and quota allow.
    double usable() const { return quota > 0 ? std::min(quota, allowed) : allowed; }
    CpuUse& operator+=(const CpuUse& other);
};

/// The time of an op at barriers, from its part of the ledger.
inline int64_t barrier_ns_of(const Event& event, int64_t share_ns) {
    return event.barrier_share == 0 ? 0 : share_ns / barrier_parts * (event.barrier_share - 1);
}

/// The threads that the lane was set to use for batches of one token, or for larger ones.
std::optional<unsigned> stated_threads(const Lane& lane, bool for_batches);

class WorkerTracker {
public:
    /// Call it for every step, in order. Its `ns` is 0 where the system was not read.
    CpuUse cpu_use(const Catalog& catalog, const Step& step, const Window& window);
    /// Then, for a step that is timed.
    WorkerTimes split(const Catalog& catalog, const Step& step, const Ledger& ledger, const CpuUse& use);

private:
    struct ProcessState {
        CpuUse use;
        /// Waiting that the system reported, and that no step has had room for yet.
        double unplaced_ns = 0;
    };

    std::vector<ProcessState> processes_;
};

}  // namespace ptk
