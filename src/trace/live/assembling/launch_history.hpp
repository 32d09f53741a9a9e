// What is needed to find the step of work that is reported late: which step each thread was in at each time, and each
// queue's oldest unreported launch.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>

#include "trace/live/assembling/step_queue.hpp"

namespace ptk {

/// Who launched something, and when.
struct Launch {
    uint64_t key = 0;  ///< the step that it names, or 0
    uint64_t tid = 0;
    int64_t at_ns = 0;
};

class LaunchHistory {
public:
    /// From `at_ns` on, thread `tid` works for the step `key`, or with 0 for none.
    void joined(uint64_t tid, uint64_t key, int64_t at_ns) { note(threads_[tid], key, at_ns); }
    /// From `at_ns` on, the step `key` is the only open one, or with 0 none is.
    void only_open(uint64_t key, int64_t at_ns) { note(only_open_, key, at_ns); }
    /// Bounds the memory: it keeps only what is needed for times from `ns` on.
    void forget_before(int64_t ns);

    /// The step that `launch` names, else the one that its thread was in, else the only one open then, else 0. It may
    /// be final already, and no longer in `steps`.
    uint64_t step_of(const Launch& launch, const StepQueue& steps) const;

    /// `launch_ns` is the queue's oldest launch that has not been reported, or no_time.
    void pending(uint64_t queue, int64_t launch_ns);
    /// All work that was launched before this has been reported.
    int64_t reported_ns() const;

private:
    struct Change {
        int64_t at_ns;
        uint64_t key;
    };
    using History = std::deque<Change>;

    static void note(History& history, uint64_t key, int64_t at_ns);
    static uint64_t key_at(const History& history, int64_t at_ns);

    std::unordered_map<uint64_t, History> threads_;
    History only_open_;
    std::map<uint64_t, int64_t> pending_;
};

}  // namespace ptk
