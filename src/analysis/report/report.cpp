#include "analysis/report/report.hpp"

#include <algorithm>
#include <tuple>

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

uint64_t tokens_of(Phase phase, const PhaseReport& report) {
    return phase == Phase::prefill ? report.input_tokens : report.output_tokens;
}

std::optional<double> tokens_per_second(Phase phase, const PhaseReport& report) {
    const int64_t elapsed_ns = report.wall_ns + report.draft_ns;
    if (tokens_of(phase, report) == 0 || elapsed_ns <= 0) return std::nullopt;
    return static_cast<double>(tokens_of(phase, report)) * 1e9 / static_cast<double>(elapsed_ns);
}

}  // namespace ptk
