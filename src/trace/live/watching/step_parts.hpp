// Joins the steps of several processes. An engine such as vLLM marks a step in its scheduler's process, and each worker
// records its part of that step in a process of its own.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "trace/live/decoding/segment_names.hpp"
#include "trace/model.hpp"

namespace ptk {

class StepJoiner;

/// Where parts wait for their steps. The readers of one folder share one.
struct PartBoard {
    struct Part {
        StepJoiner* source;
        int64_t rank;
        Step step;
    };
    std::multimap<int64_t, Part> parts;
    std::set<StepJoiner*> members;
};

/// One process's. It passes that process's steps on in order, each with its parts, and keeps back those that are parts.
class StepJoiner : public Sink {
public:
    /// With no board, it only passes steps on. `hurry` makes the process hand in the parts that it has finished.
    StepJoiner(SharedCatalog& catalog, std::shared_ptr<PartBoard> board, Sink& next, std::function<void()> hurry);
    StepJoiner(const StepJoiner&) = delete;
    ~StepJoiner() override;

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        next_.on_unattributed(catalog, events);
    }
    void on_summary(const Catalog& catalog, const Summary& summary) override { next_.on_summary(catalog, summary); }

    /// Passes on the steps whose parts have come, or are overdue.
    void deliver(int64_t now_ns);
    /// Call it once the process has ended.
    void finish();

    /// Parts that no step claimed in time.
    uint64_t unclaimed() const { return unclaimed_; }

private:
    /// Another catalog's tracks and sites, as this catalog numbers them.
    struct Translation {
        uint32_t process = no_index;
        std::vector<uint32_t> tracks;
        std::vector<uint32_t> sites;
    };

    void add_part(Step& step, const PartBoard::Part& part);
    uint32_t own_track(const PartBoard::Part& part, uint32_t track);
    uint32_t own_site(const PartBoard::Part& part, uint32_t site);

    SharedCatalog& catalog_;
    std::shared_ptr<PartBoard> board_;
    Sink& next_;
    std::function<void()> hurry_;
    std::deque<Step> held_;
    std::map<const Catalog*, Translation> translations_;
    /// The most parts that a step has had. Once one has waited in vain, none waits for more.
    size_t most_parts_ = 0;
    bool has_waited_in_vain_ = false;
    uint64_t unclaimed_ = 0;
};

}  // namespace ptk
