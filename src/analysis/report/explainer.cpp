#include "analysis/report/explainer.hpp"

#include <algorithm>
#include <utility>

#include "analysis/findings/limit.hpp"
#include "analysis/findings/verdict.hpp"

namespace ptk {
namespace {

constexpr size_t most_strays = 1 << 16;

}  // namespace

uint64_t Explainer::next_context(const Step& step) {
    LaneState& lane = lanes_[step.lane];
    if (step.phase == Phase::prefill && !lane.in_prompt) lane.context = 0;
    // A prompt's last chunk is the one that emits a token.
    lane.in_prompt = step.phase == Phase::prefill && step.output_tokens == 0;
    return lane.context += step.input_tokens;
}

void Explainer::add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
    LaneState& lane = lanes_[step.lane];
    events_ += step.events.size();
    lane.slow[index_of(step.phase)].add(catalog, step, record, ledger);
    lane.storage[index_of(step.phase)].add(catalog, step, ledger);
    lane.experts.add(catalog, step);
    CallerTable& callers = lane.callers[index_of(step.phase)];
    for (const Mark& mark : step.marks) callers.add(mark);
    for (const Mark& mark : std::exchange(stray_callers_, {})) callers.add(mark);

    reads_.clear();
    if ((ledger.seen_lines & bit_of(Line::read)) != 0) collect_reads(catalog, step, reads_);
    take_strays(catalog, step, record);
    lane.reads.add(catalog, step, ledger, reads_);
}

void Explainer::skip(const Catalog& catalog, const Step& step, const StepRecord& record) {
    reads_.clear();
    take_strays(catalog, step, record);
}

void Explainer::take_strays(const Catalog& catalog, const Step& step, const StepRecord& record) {
    // What was read before a lane's first step is the loading of its model.
    const bool loaded = std::exchange(lanes_[step.lane].has_stepped, true);
    std::erase_if(strays_[catalog.lanes[step.lane].process], [&](const ReadEvent& read) {
        if (read.end_ns > record.window.end_ns) return false;
        if (loaded || read.end_ns >= step.begin_ns) reads_.push_back(read);
        return true;
    });
}

void Explainer::add_unattributed(const Catalog& catalog, const EventSet& events) {
    reads_.clear();
    collect_reads(catalog, events, reads_);
    for (const ReadEvent& read : reads_) {
        std::vector<ReadEvent>& strays = strays_[read.process];
        if (strays.size() == 2 * most_strays) strays.erase(strays.begin(), strays.end() - most_strays);
        strays.push_back(read);
    }
    for (const Mark& mark : events.marks) {
        if (mark.kind == MarkKind::caller && stray_callers_.size() < most_strays) stray_callers_.push_back(mark);
    }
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
    const Lane& described = catalog.lanes[lane];
    const EngineKind engine = engine_of(catalog, report.summary, described);
    out.verdict =
        judge({catalog, report.summary, described, engine, phase, out, steps}, is_lossy(report.summary, events_));
    state.callers[index_of(phase)].name_callers(catalog, out.verdict);
    if (const uint64_t dropped = state.experts.dropped(); dropped != 0) {
        uint64_t& loss = report.summary.losses["untracked_item"];
        loss = std::max(loss, dropped);
    }
}

}  // namespace ptk
