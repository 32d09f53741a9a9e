#include "analysis/report/analyzer.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/findings/limit.hpp"
#include "analysis/findings/serving.hpp"
#include "analysis/findings/untimed_devices.hpp"
#include "analysis/ledger/batch.hpp"
#include "analysis/ledger/overhead.hpp"
#include "analysis/report/ranks.hpp"

namespace ptk {
namespace {

std::optional<size_t> busiest_main_lane(const Report& report) {
    const auto rank = [&](const LaneReport& lane) {
        int64_t wall_ns = 0;
        for (const PhaseReport& phase : lane.phases) wall_ns += phase.wall_ns;
        // Warm-up counts only between lanes that did nothing else.
        return std::tuple{report.catalog.lanes[lane.lane].role == Role::main,
                          wall_ns - lane.phases[index_of(Phase::other)].wall_ns, wall_ns};
    };
    if (report.lanes.empty()) return std::nullopt;
    return std::max_element(report.lanes.begin(), report.lanes.end(),
                            [&](const LaneReport& a, const LaneReport& b) { return rank(a) < rank(b); }) -
           report.lanes.begin();
}

}  // namespace

void Analyzer::on_step(const Catalog& catalog, const Step& step) {
    StepRecord record = record_of(report_.total_steps++, step, history_.windows.next(catalog, step));
    const BatchFacts batch = batch_facts_of(step);
    const uint64_t estimated_context = explainer_.next_context(step);
    record.context_is_known = batch.context != 0;
    record.context = record.context_is_known ? batch.context : estimated_context;
    devices_.add(catalog, step);
    requests_.add(catalog, step, record.window, options_.range.contains(record.index));
    const CpuUse cpu_use = history_.workers.cpu_use(catalog, step, record.window);
    // The time before a range's first step is outside the range.
    if (record.index == options_.range.first && record.index != 0) record.window.between_ns = 0;
    if (!options_.range.contains(record.index)) {
        between_events_.add_step(catalog, step.lane, record.window, nullptr);
        explainer_.skip(catalog, step, record);
        return;
    }

    const Ledger& ledger = ledgers_.build(catalog, step, record.window);
    if (record.timed()) {
        record.lines = ledger.lines;
        record.workers = history_.workers.split(catalog, step, ledger, cpu_use);
    }
    LaneState& lane = lanes_[step.lane];
    add_to_phase(lane, step, record, ledger);
    lane.report.phases[index_of(step.phase)].output_is_bound |= (batch.bounds & bit_of(Bound::output_tokens)) != 0;
    lane.report.phases[index_of(step.phase)].output_is_floor |= (batch.bounds & bit_of(Bound::accepted_drafts)) != 0;
    lane.bounds |= batch.bounds;
    lane.report.phases[index_of(step.phase)].cpu_use += cpu_use;
    between_events_.add_step(catalog, step.lane, record.window, &lane.between_sites[index_of(step.phase)]);
    note_draft_time(catalog, lane, record);
    explainer_.add(catalog, step, record, ledger);
    if (options_.keep_detail && !report_.detail) report_.detail = {record, step, ledger};
    if (options_.observe) options_.observe(catalog, step, record, ledger);
    report_.steps.push_back(record);
    if (report_.steps.size() > options_.most_records) report_.steps.pop_front();
}

void Analyzer::add_to_phase(LaneState& lane, const Step& step, const StepRecord& record, const Ledger& ledger) {
    PhaseReport& phase = lane.report.phases[index_of(step.phase)];
    int64_t& first_begin_ns = lane.first_begin_ns[index_of(step.phase)];
    if (phase.steps++ == 0) first_begin_ns = record.window.begin_ns;
    phase.span_ns = std::max(phase.span_ns, record.window.end_ns - first_begin_ns);
    phase.between_ns += record.window.between_ns;
    for (const Mark& mark : step.marks) {
        if (mark.kind == MarkKind::load) lane.report.load_ns = std::max<int64_t>(mark.values[0], 0);
    }
    phase.input_tokens += step.input_tokens;
    phase.most_input_tokens = std::max(phase.most_input_tokens, step.input_tokens);
    phase.batches += record.sequences != 0;
    phase.sequences += record.sequences;
    phase.most_sequences = std::max(phase.most_sequences, record.sequences);
    phase.most_cache_use = std::max<double>(phase.most_cache_use, record.cache_use);
    phase.output_tokens += step.output_tokens;
    phase.wall_ns += record.window.wall_ns();
    phase.backlog_ns += record.window.backlog_ns;
    phase.step_ns.max = std::max(phase.step_ns.max, record.window.wall_ns());
    for (const CountValue& count : step.counts) {
        if (count.count >= phase.counts.size()) phase.counts.resize(count.count + 1);
        if (count.count >= lane.seen_counts.size()) lane.seen_counts.resize(count.count + 1);
        phase.counts[count.count] = phase.counts[count.count].value_or(0) + count.value;
        lane.seen_counts[count.count] = true;
    }
    phase.incomplete_steps += step.incomplete && !step.sampled_out;
    if (!step.timed()) return;
    ++phase.timed_steps;
    phase.timed_tokens += has_prompt(step.phase) ? step.input_tokens : step.output_tokens;
    phase.timed_wall_ns += record.window.wall_ns();
    phase.lines += ledger.lines;
    phase.hidden += ledger.hidden;
    phase.workers += record.workers;
    lane.seen_lines |= ledger.seen_lines;
    lane.sites[index_of(step.phase)].add(step, ledger);
}

/// A lane may be found to be a draft only after its first steps, so every lane keeps this account.
void Analyzer::note_draft_time(const Catalog& catalog, LaneState& lane, const StepRecord& record) {
    const Lane& described = catalog.lanes[record.lane];
    MainStep& main = main_steps_[described.process];
    if (main.lane != record.lane && record.phase != Phase::other) {
        // A pass that an engine runs inside its main step is in that step's time already.
        const int64_t inside_ns =
            std::min(main.window.end_ns, record.window.end_ns) - std::max(main.window.begin_ns, record.window.begin_ns);
        const Phase served =
            record.phase == Phase::prefill && main.phase != Phase::decode ? Phase::prefill : Phase::decode;
        lane.served_ns[{main.lane, served}] += record.window.wall_ns() - std::max<int64_t>(inside_ns, 0);
    }
    if (described.role == Role::main && record.phase != Phase::other) main = {record.lane, record.phase, record.window};
}

void Analyzer::on_unattributed(const Catalog& catalog, const EventSet& events) {
    history_.windows.add_unattributed(catalog, events);
    between_events_.add_unattributed(events);
    requests_.add_unattributed(events);
    devices_.add(catalog, events);
    explainer_.add_unattributed(catalog, events);
    for (const Event& event : events.events) {
        ++report_.unattributed.events;
        if (catalog.sites[event.site].line != Line::op) continue;
        ++report_.unattributed.ops;
        report_.unattributed.op_ns += event.end_ns - event.begin_ns;
    }
}

void Analyzer::on_summary(const Catalog& catalog, const Summary& summary) {
    report_.catalog = catalog;
    report_.summary = summary;
    for (const auto& [name, value] : options_.facts) report_.summary.facts[name] = value;
}

void Analyzer::complete_phases(LaneState& lane,
                               const std::array<std::vector<const StepRecord*>, phase_count>& records) {
    const Catalog& catalog = report_.catalog;
    const Process& process = catalog.processes[catalog.lanes[lane.report.lane].process];
    lane.seen_counts.resize(catalog.counts.size());
    for (size_t i = 0; i < phase_count; ++i) {
        PhaseReport& phase = lane.report.phases[i];
        if (phase.steps == 0) continue;
        phase.counts.resize(catalog.counts.size());
        for (size_t count = 1; count < phase.counts.size(); ++count) {
            const bool watched = count < max_counts && (process.measured_counts & bit_of(count)) != 0;
            if (watched || lane.seen_counts[count]) phase.counts[count] = phase.counts[count].value_or(0);
        }
        if (phase.timed_steps != 0) phase.measured_lines = lane.seen_lines | process.measured_lines;
        phase.sites = lane.sites[i].rows();
        phase.between_sites = lane.between_sites[i].rows();

        std::vector<int64_t> walls;
        walls.reserve(records[i].size());
        for (const StepRecord* record : records[i]) walls.push_back(record->window.wall_ns());
        const int64_t longest_ns = phase.step_ns.max;
        phase.step_ns = quantiles_of(std::move(walls));
        phase.step_ns.max = longest_ns;
        phase.overhead = paired_overhead(records[i]);
        explainer_.complete(report_, lane.report.lane, static_cast<Phase>(i), records[i], phase);
    }
}

Report Analyzer::finish() {
    const Catalog& catalog = report_.catalog;
    for (const auto& [index, lane] : lanes_) {
        if (catalog.lanes[index].role != Role::draft) continue;
        for (const auto& [served, ns] : lane.served_ns) {
            // The first drafts come before any step of the lane that they serve.
            const bool is_early = served.first == no_index && served.second == Phase::decode;
            const auto main = lanes_.find(is_early ? main_steps_[catalog.lanes[index].process].lane : served.first);
            if (main != lanes_.end()) main->second.report.phases[index_of(served.second)].draft_ns += ns;
        }
    }
    Requests served = requests_.finish(catalog);
    report_.requests = std::move(served.rows);
    std::map<uint32_t, std::vector<const RequestRow*>> rows;
    for (const RequestRow& row : report_.requests) rows[row.lane].push_back(&row);
    for (const auto& [index, requests] : served.lanes) {
        const auto lane = lanes_.find(index);
        if (lane == lanes_.end() || catalog.lanes[index].role != Role::main) continue;
        RequestReport& kept = lane->second.report.requests.emplace(requests);
        kept.output_is_bound = (lane->second.bounds & bit_of(Bound::output_tokens)) != 0;
        kept.leaves_out_queue = (lane->second.bounds & bit_of(Bound::first_token)) != 0;
    }
    std::map<uint32_t, std::array<std::vector<const StepRecord*>, phase_count>> records;
    for (const StepRecord& record : report_.steps) records[record.lane][index_of(record.phase)].push_back(&record);
    for (auto& [index, lane] : lanes_) {
        lane.report.lane = index;
        complete_phases(lane, records[index]);
        report_.lanes.push_back(std::move(lane.report));
    }
    flag_untimed_devices(report_);
    for (LaneReport& lane : report_.lanes) check_serving(report_, rows[lane.lane], lane);
    report_.main_lane = busiest_main_lane(report_);
    report_.devices = devices_.report();
    report_.ranks = ranks_of(report_);
    if (!report_.ranks.empty() && (options_.range.first != 0 || options_.range.last < report_.total_steps - 1)) {
        report_.summary.notes.emplace_back(
            "Steps are numbered across all ranks, so a range may hold different steps of each. To leave out one "
            "step of each, leave out as many as there are ranks.");
    }
    report_.origin_ns = history_.windows.origin_ns();
    note_unused_bandwidths(report_);
    return std::move(report_);
}

}  // namespace ptk
