// What a lane was doing in the recent past. A request is first seen when it leaves the queue, and this tells afterwards
// what it was waiting for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

#include "analysis/ledger/window.hpp"

namespace ptk {

class LaneHistory {
public:
    /// Times in steps of each kind.
    struct Busy {
        int64_t slots_full_ns = 0;
        int64_t cache_full_ns = 0;
        int64_t prompt_ns = 0;
    };
    using Kind = int64_t Busy::*;

    /// `kind` is null for any other step. A step lasts until the next, as far as work was waiting.
    void add(uint64_t index, const Window& window, Kind kind) {
        const Busy before = steps_.empty() ? Busy{} : until(window.begin_ns - window.between_ns);
        steps_.push_back({index, window.begin_ns - window.between_ns, window.end_ns, kind, before});
        if (steps_.size() > most_steps) steps_.pop_front();
    }

    Busy between(int64_t from_ns, int64_t to_ns) const {
        const Busy early = until(from_ns);
        const Busy late = until(to_ns);
        return {late.slots_full_ns - early.slots_full_ns, late.cache_full_ns - early.cache_full_ns,
                late.prompt_ns - early.prompt_ns};
    }

    /// The step that was running, or else the next.
    uint64_t step_at(int64_t at_ns) const {
        const auto found = std::ranges::lower_bound(steps_, at_ns, {}, &Entry::end_ns);
        return steps_.empty() ? 0 : found != steps_.end() ? found->index : steps_.back().index;
    }

private:
    static constexpr size_t most_steps = 1 << 16;

    struct Entry {
        uint64_t index;
        int64_t begin_ns;
        int64_t end_ns;
        Kind kind;
        Busy before;
    };

    Busy until(int64_t at_ns) const {
        if (steps_.empty()) return {};
        const auto found = at_ns >= steps_.back().begin_ns
                               ? steps_.end() - 1
                               : std::ranges::lower_bound(steps_, at_ns, {}, &Entry::end_ns);
        const Entry& entry = found != steps_.end() ? *found : steps_.back();
        Busy busy = entry.before;
        if (entry.kind != nullptr)
            busy.*entry.kind += std::max<int64_t>(std::min(at_ns, entry.end_ns) - entry.begin_ns, 0);
        return busy;
    }

    std::deque<Entry> steps_;
};

}  // namespace ptk
