#include "analysis/report/report.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "analysis/findings/serving.hpp"

namespace ptk {

std::vector<const Event*> in_time_order(const EventSet& events) {
    std::vector<const Event*> ordered;
    ordered.reserve(events.events.size());
    for (const Event& event : events.events) ordered.push_back(&event);
    std::sort(ordered.begin(), ordered.end(), [](const Event* a, const Event* b) {
        return std::tie(a->begin_ns, b->end_ns, a) < std::tie(b->begin_ns, a->end_ns, b);
    });
    return ordered;
}

void PhaseReport::add_rate_of(const PhaseReport& other) {
    for (const auto count : {&PhaseReport::steps, &PhaseReport::input_tokens, &PhaseReport::output_tokens})
        this->*count += other.*count;
    for (const auto ns :
         {&PhaseReport::wall_ns, &PhaseReport::between_ns, &PhaseReport::draft_ns, &PhaseReport::span_ns})
        this->*ns += other.*ns;
    output_is_bound |= other.output_is_bound;
    output_is_floor |= other.output_is_floor;
}

uint64_t tokens_of(Phase phase, const PhaseReport& report) {
    return has_prompt(phase) ? report.input_tokens : report.output_tokens;
}

std::optional<double> tokens_per_second(Phase phase, const PhaseReport& report) {
    const int64_t elapsed_ns = report.elapsed_ns();
    if (tokens_of(phase, report) == 0 || elapsed_ns <= 0) return std::nullopt;
    return static_cast<double>(tokens_of(phase, report)) * 1e9 / static_cast<double>(elapsed_ns);
}

std::optional<double> tokens_per_second_each(Phase phase, const PhaseReport& report) {
    const std::optional<double> rate = tokens_per_second(phase, report);
    if (!rate || phase != Phase::decode || report.sequences == 0) return std::nullopt;
    return *rate * static_cast<double>(report.batches) / static_cast<double>(report.sequences);
}

std::vector<Row> between_rows(const Catalog& catalog, const PhaseReport& report) {
    std::vector<Row> rows = group_spans(catalog, report.between_sites);
    std::ranges::move(group_ops(catalog, report.between_sites, Grouping::op), std::back_inserter(rows));
    std::erase_if(rows, [](const Row& row) { return row.total_ns == 0; });
    std::ranges::stable_sort(rows, std::greater{}, &Row::total_ns);
    return rows;
}

double share_of_time(const PhaseReport& report, int64_t timed_ns) {
    const int64_t whole_ns = report.timed_wall_ns + prorated(report.between_ns, report.timed_wall_ns, report.wall_ns);
    return whole_ns > 0 ? static_cast<double>(timed_ns) / static_cast<double>(whole_ns) : 0;
}

std::vector<Phase> phases_by_loss(const LaneReport& lane) {
    std::vector<Phase> phases;
    double all_ns = 0;
    for (const Phase phase : {Phase::decode, Phase::mixed, Phase::prefill, Phase::other}) {
        if (lane.phases[index_of(phase)].steps != 0) phases.push_back(phase);
        all_ns += static_cast<double>(lane.phases[index_of(phase)].elapsed_ns());
    }
    const std::vector<const Finding*> of_server = serving_findings(lane);
    const auto loss_ns = [&](Phase phase) {
        const PhaseReport& report = lane.phases[index_of(phase)];
        double most_ns = 0;
        for (const Finding& finding : report.verdict.findings) {
            most_ns = std::max(most_ns, static_cast<double>(report.elapsed_ns()) * (1 - 1 / finding.speedup));
            if (!of_server.empty() && &finding == of_server.front()) return all_ns;
        }
        constexpr double least_loss = 0.03;
        return phase == Phase::other || most_ns < least_loss * all_ns ? 0 : most_ns;
    };
    std::ranges::stable_sort(phases, std::greater{}, loss_ns);
    return phases;
}

}  // namespace ptk
