// Feeds the analyses that go beyond the ledger, and puts their results into a report.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "analysis/report.hpp"
#include "analysis/slow/slow_steps.hpp"
#include "analysis/streaming/experts.hpp"
#include "analysis/streaming/reads.hpp"
#include "analysis/streaming/storage.hpp"

namespace ptk {

class Explainer {
public:
    /// For StepRecord::context. Call it for every step, whether or not it is analysed.
    uint64_t next_context(const Step& step);
    void add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger);
    void add_unattributed(const Catalog& catalog, const EventSet& events);
    /// Fills in the slow steps, streaming, limit and verdict of a phase that is otherwise complete.
    void complete(Report& report, uint32_t lane, Phase phase, std::span<const StepRecord* const> steps,
                  PhaseReport& out) const;

private:
    struct LaneState {
        uint64_t context = 0;
        Phase last_phase = Phase::other;
        std::array<SlowStepTracker, phase_count> slow;
        std::array<StorageAccount, phase_count> storage;
        ReadAccount reads;
        ExpertTracker experts;
    };

    std::map<uint32_t, LaneState> lanes_;
    /// Reads that ended outside any step. Each goes to the next step to end, which is the one that it could serve.
    std::vector<ReadEvent> strays_;
    std::vector<ReadEvent> reads_;
    uint64_t events_ = 0;
};

}  // namespace ptk
