#include "output/text/outside.hpp"

#include <fmt/core.h>

#include "output/text/findings.hpp"
#include "output/text/phase.hpp"
#include "output/words/units.hpp"

namespace ptk {

std::string outside_text(const PhaseReport& report, const Terminal& terminal) {
    std::string out = fmt::format("{}at work for {}\n", terminal.bold("system       "), duration_text(report.wall_ns));
    size_t rank = 0;
    for (const Finding& finding : report.verdict.findings) out += finding_text(finding, report, ++rank, true, terminal);
    const CpuUse& use = report.cpu_use;
    if (use.ns <= 0) return out + labelled(terminal, "", "too short a time to tell anything");
    if (rank == 0) out += labelled(terminal, "verdict", "no sign of too many threads, of contention or of paging");
    out += labelled(terminal, "threads",
                    fmt::format("{:.0f} at work; on average {:.1f} ran, {:.1f} waited for a CPU, and the rest slept",
                                use.threads, use.running, use.waiting));
    out += labelled(terminal, "CPUs",
                    fmt::format("{:.0f} allowed, of which other work took {:.1f}{}", use.allowed, use.others,
                                use.has_stolen ? fmt::format(" and the hypervisor {:.1f}", use.stolen)
                                               : "; the hypervisor's part is not measured"));
    out += labelled(
        terminal, "quota",
        use.quota > 0 ? fmt::format("{:.2f} CPUs, and throttling took {:.1f}", use.quota, use.throttled) : "none");
    const auto bytes = static_cast<double>(report.streaming.storage.value_or(Storage{}).bytes);
    if (bytes == 0) return out;
    return out +
           labelled(terminal, "storage", bytes_text(bytes * 1e9 / static_cast<double>(report.wall_ns)) + "/s read");
}

}  // namespace ptk
