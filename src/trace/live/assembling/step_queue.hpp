// The steps of one process that have begun and are not yet final.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

/// A step's id is unique only within its segment, so the segment's number within the process goes in the key's top 8
/// bits.
constexpr uint64_t step_key(uint32_t segment, uint64_t id) { return id == 0 ? 0 : uint64_t{segment} << 56 | id; }
constexpr uint64_t segment_of(uint64_t key) { return key >> 56; }

/// A step, or the events that belong to none, while events may still arrive.
struct PendingStep {
    Step step;
    uint64_t key = 0;
    /// Changes whenever `step` starts again empty, so that an index into it can be cached.
    uint64_t serial = 0;
    uint64_t tid = 0;  ///< the thread that began it
    bool open = false;
    bool has_end = false;  ///< ended, or paused
    bool was_paused = false;
    bool has_late_events = false;  ///< so that its events are not in the order of their ends
    uint32_t running_work = 0;
    std::vector<CountValue> late_counts;
};

/// How long a step is kept for what may still come.
struct HoldTimes {
    /// Its tokens may be set, and events may name it, for at least this long after its end.
    int64_t least_ns = 1'000'000'000;
    /// After this long it is final even if few steps have followed it, or its ops are still running.
    int64_t most_ns = 10'000'000'000;
    /// After this long it no longer waits for later steps, only for its own work. Live views such as `top` shorten it.
    int64_t quiet_ns = most_ns;
};

class StepQueue {
public:
    explicit StepQueue(HoldTimes hold_times) : hold_times_(hold_times) {}

    PendingStep& add(uint64_t key, uint32_t lane, int64_t begin_ns);
    PendingStep* find(uint64_t key) const;

    /// The earliest step that is final at `now_ns`, or null. Work launched before `reported_ns` has all been seen.
    PendingStep* next_final(int64_t now_ns, int64_t reported_ns) const;
    /// The earliest step, final or not.
    PendingStep* earliest() const;
    /// Forgets a step that one of the two calls above returned, and keeps its memory for another.
    void retire(PendingStep& step);

    uint64_t next_serial() { return ++last_serial_; }

    template <class Visit>
    void for_each(Visit&& visit) const {
        for (const auto& [lane, steps] : lanes_) {
            for (const auto& step : steps) visit(*step);
        }
    }

private:
    using LaneSteps = std::deque<std::unique_ptr<PendingStep>>;
    bool is_final(const LaneSteps& steps, int64_t now_ns, int64_t reported_ns) const;

    HoldTimes hold_times_;
    std::map<uint32_t, LaneSteps> lanes_;
    std::unordered_map<uint64_t, PendingStep*> by_key_;
    std::vector<std::unique_ptr<PendingStep>> spare_;
    uint64_t last_serial_ = 0;
};

}  // namespace ptk
