#include "analysis/findings/untimed_devices.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptk {
namespace {

bool has_device_ops(const Catalog& catalog, const PhaseReport& phase) {
    return std::ranges::any_of(phase.sites, [&](const SiteTotals& row) {
        return catalog.tracks[row.track].is_device() && catalog.sites[row.site].line == Line::op;
    });
}

bool holds_without_ops(FindingKind kind) {
    return kind == FindingKind::between_steps || kind == FindingKind::layers_on_cpu || kind == FindingKind::no_cache ||
           kind == FindingKind::cpu_contention;
}

}  // namespace

void flag_untimed_devices(Report& report) {
    for (LaneReport& lane : report.lanes) {
        const Lane& described = report.catalog.lanes[lane.lane];
        const auto device = described.settings.find("device");
        if (device == described.settings.end() || device->second == "cpu" || device->second == "CPU") continue;
        const auto is_timed = [&](const PhaseReport& phase) { return has_device_ops(report.catalog, phase); };
        const auto has_ledger = [](const PhaseReport& phase) { return phase.timed_steps != 0; };
        if (std::ranges::any_of(lane.phases, is_timed) || std::ranges::none_of(lane.phases, has_ledger)) continue;

        for (PhaseReport& phase : lane.phases) {
            std::erase_if(phase.verdict.findings,
                          [](const Finding& finding) { return !holds_without_ops(finding.kind); });
            phase.verdict = {.findings = std::move(phase.verdict.findings), .inconclusive = Inconclusive::no_ops};
        }
        std::string note = fmt::format(
            "{} ran on {}, where nothing timed its ops. Their time shows as sync or host, and the op table has only "
            "those on the CPU. docs/gpus.md says how each kind of device is timed.",
            described.model.empty() ? "The engine" : described.model, device->second);
        std::vector<std::string>& notes = report.summary.notes;
        if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
    }
}

}  // namespace ptk
