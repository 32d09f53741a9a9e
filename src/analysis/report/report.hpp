// The result of analysing one input: what every output shows.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "analysis/findings/findings.hpp"
#include "analysis/ledger/batch.hpp"
#include "analysis/ledger/devices.hpp"
#include "analysis/ledger/ledger.hpp"
#include "analysis/ledger/site_table.hpp"
#include "analysis/ledger/workers.hpp"
#include "analysis/requests/requests.hpp"
#include "analysis/statistics.hpp"
#include "analysis/streaming/streaming.hpp"
#include "trace/model.hpp"

namespace ptk {

/// All that is kept of each step.
struct StepRecord {
    uint64_t index = 0;  ///< its place in the input, from 0
    uint32_t lane = 0;
    Phase phase = Phase::other;
    bool sampled_out = false;
    bool incomplete = false;
    bool context_is_known = false;
    uint32_t input_tokens = 0;
    uint32_t output_tokens = 0;
    /// In its batch, or 0 if that is not known.
    uint32_t sequences = 0;
    /// The share of the KV cache that was in use, or -1 if it is not known.
    float cache_use = -1;
    Window window;
    LineTimes lines{};  ///< all zero unless it is timed
    WorkerTimes workers;
    /// The mean length of its sequences. Where the source does not say, the tokens that its lane has taken in since its
    /// latest prompt began stand for that.
    uint64_t context = 0;

    bool timed() const { return !sampled_out && !incomplete; }
};

/// Its lines are left for the ledger to fill.
inline StepRecord record_of(uint64_t index, const Step& step, const Window& window) {
    const BatchFacts batch = batch_facts_of(step);
    return {.index = index,
            .lane = step.lane,
            .phase = step.phase,
            .sampled_out = step.sampled_out,
            .incomplete = step.incomplete,
            .input_tokens = step.input_tokens,
            .output_tokens = step.output_tokens,
            .sequences = static_cast<uint32_t>(batch.sequences),
            .cache_use = static_cast<float>(batch.cache_use),
            .window = window};
}

/// One step with all its events.
struct StepDetail {
    StepRecord record;
    Step step;
    Ledger ledger;
};

/// By begin, and the outer of two spans first.
std::vector<const Event*> in_time_order(const EventSet& events);

/// What timing the ops added to a step, as a share of an untimed one, from the pairs of a run with --every.
struct Overhead {
    size_t pairs = 0;
    Estimate share;
};

struct PhaseReport {
    // Over all steps.
    uint64_t steps = 0;
    uint64_t input_tokens = 0;
    uint64_t output_tokens = 0;
    int64_t wall_ns = 0;
    int64_t backlog_ns = 0;
    uint64_t incomplete_steps = 0;
    uint32_t most_input_tokens = 0;
    /// Of the steps whose batch is known: how many, their sequences in all, and the most in one.
    uint64_t batches = 0;
    uint64_t sequences = 0;
    uint32_t most_sequences = 0;
    /// The largest share of the KV cache that was in use, or -1 if it is not known.
    double most_cache_use = -1;
    /// Whether `output_tokens` may include some that the engine discarded.
    bool output_is_bound = false;
    /// Whether it leaves out accepted drafts.
    bool output_is_floor = false;
    /// The time of the draft passes that served these steps. It is in none of their windows.
    int64_t draft_ns = 0;
    /// The time between these steps while work was waiting, and the spans and ops that fell in it.
    int64_t between_ns = 0;
    std::vector<SiteTotals> between_sites;
    /// From the first one's begin to the last one's end, idle time included.
    int64_t span_ns = 0;
    CpuUse cpu_use;
    Quantiles step_ns;
    /// By index in Catalog::counts. Nothing for a count that was not measured.
    std::vector<std::optional<uint64_t>> counts;

    // Over the fully timed steps.
    uint64_t timed_steps = 0;
    uint64_t timed_tokens = 0;  ///< as tokens_of() counts them
    int64_t timed_wall_ns = 0;
    LineTimes lines{};
    LineTimes hidden{};
    uint64_t measured_lines = 0;
    WorkerTimes workers;
    std::vector<SiteTotals> sites;

    Verdict verdict;
    SlowSteps slow;
    Streaming streaming;
    std::optional<Limit> limit;
    std::optional<Overhead> overhead;

    /// Adds only what its rate is made from.
    void add_rate_of(const PhaseReport& other);
    /// All that its tokens cost.
    int64_t elapsed_ns() const { return wall_ns + between_ns + draft_ns; }
    bool measured(Line line) const { return (measured_lines & bit_of(line)) != 0; }
};

/// The tokens that a phase's rate and per-token figures count: those processed in a prefill or a mixed step, else those
/// emitted.
uint64_t tokens_of(Phase phase, const PhaseReport& report);

/// Tokens over elapsed time. Nothing if there were no tokens.
std::optional<double> tokens_per_second(Phase phase, const PhaseReport& report);

/// What one sequence of a batch gets. Nothing for a prefill, or where batches are not known.
std::optional<double> tokens_per_second_each(Phase phase, const PhaseReport& report);

/// The spans and ops that fell between its steps, largest first.
std::vector<Row> between_rows(const Catalog& catalog, const PhaseReport& report);

/// A part of the timed steps' time, as a share of that time and of the time between them.
double share_of_time(const PhaseReport& report, int64_t timed_ns);

struct LaneReport {
    uint32_t lane = 0;
    /// One with no steps did not occur.
    std::array<PhaseReport, phase_count> phases;
    std::optional<RequestReport> requests;
    /// Loading its model, where that was seen.
    int64_t load_ns = 0;
};

/// Those that occurred. First comes the one whose findings cost the most time, and otherwise the one that generates.
std::vector<Phase> phases_by_loss(const LaneReport& lane);

/// The timed steps of one rank, over all its lanes and phases.
struct RankReport {
    uint32_t rank = 0;
    uint64_t timed_steps = 0;
    int64_t timed_wall_ns = 0;
    LineTimes lines{};
    uint64_t measured_lines = 0;
    /// Its time in collectives before another rank had come, by that rank. `total_ns` is the part of `comm`, and
    /// `run_ns` also has what its ops overlapped.
    std::map<uint32_t, Totals> waits;
};

/// The events that belong to no step.
struct Unattributed {
    uint64_t events = 0;
    uint64_t ops = 0;
    int64_t op_ns = 0;
};

struct Report {
    Catalog catalog;
    Summary summary;
    /// Those with steps in the chosen range.
    std::vector<LaneReport> lanes;
    /// In `lanes`: the busiest whose role is main.
    std::optional<size_t> main_lane;
    std::vector<DeviceReport> devices;
    /// By number. Empty unless the input holds several ranks of a distributed run.
    std::vector<RankReport> ranks;
    Unattributed unattributed;
    /// In the whole input, whatever range was chosen.
    uint64_t total_steps = 0;
    int64_t origin_ns = 0;
    std::deque<StepRecord> steps;
    /// In the order of arrival. A request's number is its place here.
    std::vector<RequestRow> requests;
    std::optional<StepDetail> detail;
};

}  // namespace ptk
