#include "analysis/findings/callers.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// Keeps a corrupt input's sums from overflowing.
constexpr int64_t largest_sample = int64_t{1} << 36;

std::optional<Deed> deed_of(const Finding& finding) {
    if (finding.kind == FindingKind::syncs) return Deed::waits;
    const bool is_stall = finding.kind == FindingKind::stalls;
    if (finding.kind == FindingKind::sampling || (is_stall && finding.line == Line::sample)) return Deed::sample_time;
    const bool is_host = finding.kind == FindingKind::host || (is_stall && finding.line == Line::host);
    return is_host || finding.kind == FindingKind::between_steps ? std::optional{Deed::host_time} : std::nullopt;
}

}  // namespace

void CallerTable::add(const Mark& mark) {
    const auto [deed, amount, line] = mark.values;
    if (mark.kind != MarkKind::caller || mark.site == no_index || amount <= 0) return;
    if (deed < 0 || deed > static_cast<int64_t>(Deed::waits)) return;
    Function& function = functions_[{static_cast<Deed>(deed), mark.site}];
    function.amount += std::min(amount, largest_sample);
    function.by_line[line] += std::min(amount, largest_sample);
}

void CallerTable::name_callers(const Catalog& catalog, Verdict& verdict) const {
    for (Finding& finding : verdict.findings) {
        const std::optional<Deed> deed = deed_of(finding);
        const std::pair<const std::pair<Deed, uint32_t>, Function>* top = nullptr;
        int64_t total = 0;
        for (const auto& entry : functions_) {
            if (entry.first.first != deed) continue;
            total += entry.second.amount;
            if (top == nullptr || entry.second.amount > top->second.amount) top = &entry;
        }
        // Sampling starts only after a slow step, and leaves out the garbage collector.
        const int64_t whole = deed == Deed::waits ? total : std::max(total, finding.recoverable_ns);
        if (top == nullptr || top->second.amount < whole / 4) continue;
        const Site& site = catalog.sites[top->first.second];
        const auto line =
            std::ranges::max_element(top->second.by_line, {}, [](const auto& each) { return each.second; });
        finding.caller = Caller{site.name, site.tensor, line->first};
    }
}

}  // namespace ptk
