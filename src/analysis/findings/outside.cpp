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
    const double usable = std::max(std::floor(use.usable() + 0.01), 1.0);
    check_machine(evidence, verdict);
    // Threads that spin at barriers look busy, so nothing says how much there is to gain.
    if (use.ns > 0 && threads > std::ceil(use.usable() - 0.01)) {
        Finding finding =
            evidence.quicker(FindingKind::too_many_threads, wall_ns, threads / usable, {1, 2 * threads / usable});
        finding.has = threads;
        finding.wants = usable;
        finding.change = evidence.change(Setting::threads, static_cast<unsigned>(usable));
        finding.worth_trying = true;
        // They are what takes each other's CPUs, unless other work is seen.
        constexpr double least_others = 0.3;
        if (use.others + use.stolen < least_others) verdict.findings.clear();
        verdict.findings.push_back(std::move(finding));
    }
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
