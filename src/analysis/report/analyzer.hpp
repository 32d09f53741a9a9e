// Makes a Report from a source's steps, one at a time. It keeps a small record of each, and totals.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "analysis/ledger/between_events.hpp"
#include "analysis/report/explainer.hpp"
#include "analysis/report/report.hpp"
#include "analysis/requests/tracker.hpp"

namespace ptk {

/// Steps by their place in the input, both ends included.
struct StepRange {
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;

    bool contains(uint64_t index) const { return index >= first && index <= last; }
};

struct AnalysisOptions {
    StepRange range;
    /// Keeps the events of the range's first step, in Report::detail.
    bool keep_detail = false;
    /// Bounds the memory of an endless run: totals cover every step, but quantiles only the latest this many.
    size_t most_records = SIZE_MAX;
    /// Sees each step of the range with its ledger, for a caller that keeps more than the report does.
    std::function<void(const Catalog&, const Step&, const StepRecord&, const Ledger&)> observe;
    /// In place of the summary's facts of the same names.
    std::map<std::string, std::string> facts;
};

class Analyzer : public Sink {
public:
    /// What it must remember of earlier steps. With another analyzer's, it goes on where that one stopped.
    struct History {
        WindowTracker windows;
        WorkerTracker workers;
    };

    explicit Analyzer(AnalysisOptions options = {}, History history = {})
        : options_(std::move(options)), history_(std::move(history)) {}

    const History& history() const { return history_; }

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override;

    /// Call it once, after the source's last summary.
    Report finish();

private:
    struct LaneState {
        LaneReport report;
        std::array<SiteTable, phase_count> sites;
        std::array<SiteTable, phase_count> between_sites;
        std::array<int64_t, phase_count> first_begin_ns{};
        uint64_t seen_lines = 0;
        uint64_t bounds = 0;
        std::vector<bool> seen_counts;
        /// The time of this lane's steps, by the lane and phase that they would have served as draft passes.
        std::map<std::pair<uint32_t, Phase>, int64_t> served_ns;
    };
    /// The latest step of a process that was on a main lane.
    struct MainStep {
        uint32_t lane = no_index;
        Phase phase = Phase::prefill;
        Window window;
    };

    void add_to_phase(LaneState& lane, const Step& step, const StepRecord& record, const Ledger& ledger);
    void note_draft_time(const Catalog& catalog, LaneState& lane, const StepRecord& record);
    void complete_phases(LaneState& lane, const std::array<std::vector<const StepRecord*>, phase_count>& records);

    AnalysisOptions options_;
    Report report_;
    History history_;
    BetweenEvents between_events_;
    LedgerBuilder ledgers_;
    DeviceTracker devices_;
    Explainer explainer_;
    RequestTracker requests_{options_.most_records};
    std::map<uint32_t, LaneState> lanes_;
    std::map<uint32_t, MainStep> main_steps_;
};

}  // namespace ptk
