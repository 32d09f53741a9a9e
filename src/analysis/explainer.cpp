#include "analysis/explainer.hpp"

#include <algorithm>

#include "analysis/limit.hpp"
#include "analysis/verdict.hpp"

namespace ptk {
namespace {

constexpr size_t most_strays = 1 << 16;

}  // namespace

uint64_t Explainer::next_context(const Step& step) {
    LaneState& lane = lanes_[step.lane];
    if (step.phase == Phase::prefill && lane.last_phase != Phase::prefill) lane.context = 0;
    lane.last_phase = step.phase;
    return lane.context += step.input_tokens;
}

void Explainer::add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
    LaneState& lane = lanes_[step.lane];
    events_ += step.events.size();
    lane.slow[index_of(step.phase)].add(catalog, step, record, ledger);
    lane.storage[index_of(step.phase)].add(catalog, step, ledger);
    lane.experts.add(catalog, step);

    reads_.clear();
    if ((ledger.seen_lines & bit_of(Line::read)) != 0) collect_reads(catalog, step, reads_);
    std::erase_if(strays_, [&](const ReadEvent& read) {
        if (read.end_ns > record.window.end_ns) return false;
        // What was read before a lane's first step is the loading of its model.
        if (lane.context > step.input_tokens || read.end_ns >= step.begin_ns) reads_.push_back(read);
        return true;
    });
    lane.reads.add(catalog, step, ledger, reads_);
}

void Explainer::add_unattributed(const Catalog& catalog, const EventSet& events) {
    if (strays_.size() >= most_strays) strays_.erase(strays_.begin(), strays_.end() - most_strays / 2);
    collect_reads(catalog, events, strays_);
    events_ += events.events.size();
}

void Explainer::complete(Report& report, uint32_t lane, Phase phase, std::span<const StepRecord* const> steps,
                         PhaseReport& out) const {
    const Catalog& catalog = report.catalog;
    const LaneState& state = lanes_.at(lane);
    out.slow = state.slow[index_of(phase)].finish(catalog, steps);
    out.streaming = {state.reads.report(catalog, phase), state.storage[index_of(phase)].report(catalog, out),
                     state.experts.report(phase)};
    out.limit = limit_of(catalog, report.summary, out);
    out.verdict = judge(catalog, phase, out, is_lossy(report.summary, events_));
    if (const uint64_t dropped = state.experts.dropped(); dropped != 0) {
        uint64_t& loss = report.summary.losses["untracked_item"];
        loss = std::max(loss, dropped);
    }
}

}  // namespace ptk
