// Feeds the analyses that go beyond the ledger, and puts their results into a report.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "analysis/findings/callers.hpp"
#include "analysis/report/report.hpp"
#include "analysis/slow/slow_steps.hpp"
#include "analysis/streaming/experts.hpp"
#include "analysis/streaming/reads.hpp"
#include "analysis/streaming/storage.hpp"

namespace ptk {

class Explainer {
public:
    /// The estimate for StepRecord::context. A prompt ends with the first step that emits a token or is no prefill.
    /// Call it for every step, whether or not it is analysed.
    uint64_t next_context(const Step& step);
    void add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger);
    /// In place of add(), for a step that is not analysed.
    void skip(const Catalog& catalog, const Step& step, const StepRecord& record);
    void add_unattributed(const Catalog& catalog, const EventSet& events);
    /// Fills in the slow steps, streaming, limit and verdict of a phase that is otherwise complete.
    void complete(Report& report, uint32_t lane, Phase phase, std::span<const StepRecord* const> steps,
                  PhaseReport& out) const;

private:
    struct LaneState {
        std::array<CallerTable, phase_count> callers;
        uint64_t context = 0;
        bool in_prompt = false;
        bool has_stepped = false;
        std::array<SlowStepTracker, phase_count> slow;
        std::array<StorageAccount, phase_count> storage;
        ReadAccount reads;
        ExpertTracker experts;
    };

    /// Appends to `reads_` the strays that are this step's.
    void take_strays(const Catalog& catalog, const Step& step, const StepRecord& record);

    std::map<uint32_t, LaneState> lanes_;
    /// By process, reads that ended outside any step. Each goes to the next step to end, which it could serve.
    std::map<uint32_t, std::vector<ReadEvent>> strays_;
    std::vector<ReadEvent> reads_;
    /// Those that came between steps, which count for the next.
    std::vector<Mark> stray_callers_;
    uint64_t events_ = 0;
};

}  // namespace ptk
