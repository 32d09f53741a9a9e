// Chooses, in one pass and bounded memory, the steps whose events a page may show.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

struct KeptStep {
    StepRecord record;
    EventSet events;
    /// A step with very many events keeps only its longest.
    size_t events_left_out = 0;
};

/// What is kept of one phase of one lane.
class KeptPhase {
public:
    /// `room` is about how many events to hold.
    void add(const Catalog& catalog, const Step& step, const StepRecord& record, size_t room);

    /// The timed step nearest to `median_ns`. Null if none was timed.
    const KeptStep* typical(int64_t median_ns) const;
    /// Each once, most wanted first: the typical step, the slow ones, and then a sample that is spread evenly
    /// wherever it is cut.
    std::vector<const KeptStep*> by_priority(const PhaseReport& report) const;
    /// How many reads took each time, by rounded_code().
    const std::map<int64_t, uint64_t>& read_times() const { return read_times_; }

private:
    /// The steps with the highest scores, lowest first.
    using Best = std::multimap<int64_t, std::shared_ptr<const KeptStep>>;

    int64_t excess_of(const StepRecord& record);

    Best sample_;
    Best longest_;
    /// By how much longer they took than the steps just before, which finds the spikes of a run that drifts.
    Best spikes_;
    std::deque<int64_t> recent_ns_;
    uint32_t timed_steps_ = 0;
    std::map<int64_t, uint64_t> read_times_;
};

class KeptSteps {
public:
    void add(const Catalog& catalog, const Step& step, const StepRecord& record);
    /// The phase must have had a step.
    const KeptPhase& of(uint32_t lane, Phase phase) const { return phases_.at({lane, phase}); }

private:
    std::map<std::pair<uint32_t, Phase>, KeptPhase> phases_;
};

}  // namespace ptk
