#include "analysis/findings/outside.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/findings/machine.hpp"

namespace ptk {

void check_from_outside(const Evidence& evidence, Verdict& verdict) {
    const PhaseReport& phase = evidence.report;
    const CpuUse& use = phase.cpu_use;
    const auto wall_ns = static_cast<double>(phase.timed_wall_ns);
    const double threads = std::round(use.threads);
    check_machine(evidence, verdict);
    // In bytes a nanosecond. Logs and saved slots read far less.
    constexpr double least_paging_rate = 0.01;
    const auto bytes = static_cast<double>(phase.streaming.storage.value_or(Storage{}).bytes);
    if (bytes < least_paging_rate * wall_ns) return;
    const double asleep = std::clamp(1 - (use.running + use.waiting) / std::max(threads, 1.0), 0.1, 0.9);
    Finding paging = evidence.quicker(FindingKind::weights, wall_ns, 1 / (1 - asleep), {1, 10});
    paging.worth_trying = true;
    verdict.findings.push_back(std::move(paging));
}

}  // namespace ptk
