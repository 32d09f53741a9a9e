// Gives steps to a process that marks none: those that --step-on finds, or else one for all that it did.
//
// Whether a process will ever mark a step is known only when it ends, so events are held until then, up to a limit.
// From its first step on, everything passes straight through.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/live/assembling/event_sets.hpp"
#include "trace/live/assembling/step_on_finder.hpp"
#include "trace/live/decoding/segment_names.hpp"

namespace ptk {

struct StepInference {
    std::string step_on;
    size_t most_held = size_t{1} << 19;
};

class InferredSteps : public Sink {
public:
    /// Without `inference`, it makes none.
    InferredSteps(SharedCatalog& catalog, uint32_t process, Sink& sink, const std::optional<StepInference>& inference);

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override { sink_.on_summary(catalog, summary); }

    /// Call when the process turns out to mark its own steps. It stops inferring any, and passes on the held events.
    void use_own_steps();
    void add(const OutsideSteps& more);
    /// Delivers the steps that are settled, given that all work launched before `settled_ns` has been passed in.
    void advance(int64_t settled_ns);
    /// `totals` are the process's counts. Work that was launched from `reported_ns` on may be missing.
    void finish(std::vector<CountValue> totals, int64_t reported_ns);

    std::vector<std::string> notes() const;

private:
    size_t held() const {
        return held_.events.size() + held_.marks.size() + outside_steps_.counts.size() + outside_steps_.losses.size();
    }
    void deliver_marked(int64_t settled_ns);
    void deliver_whole(std::vector<CountValue> counts, int64_t reported_ns);
    void deliver(Step& step, uint32_t thread);
    void release();

    SharedCatalog& catalog_;
    uint32_t process_;
    Sink& sink_;
    bool active_;
    bool has_own_steps_ = false;
    size_t most_held_;
    StepOnFinder finder_;
    EventSet held_;
    OutsideSteps outside_steps_;
    int64_t searched_ns_ = no_time;
    std::map<uint32_t, uint32_t> lanes_;  ///< by thread
    uint64_t parts_ = 0;
    bool overflowed_ = false;
    bool had_pending_work_ = false;
    bool finished_ = false;
};

}  // namespace ptk
