#include "analysis/findings/usual_sites.hpp"

#include <algorithm>
#include <map>

namespace ptk {

int64_t paging_ns(const PhaseReport& phase) {
    const std::optional<Storage>& storage = phase.streaming.storage;
    return storage && !phase.streaming.reads ? storage->stall_ns.value_or(0) : 0;
}

std::vector<SiteTotals> usual_sites(const PhaseReport& phase) {
    std::map<uint32_t, SiteExtra> extras = phase.slow.extra_sites;
    if (phase.streaming.storage && paging_ns(phase) != 0) {
        // A step that paging made slow is in both accounts.
        for (const auto& [site, ns] : phase.streaming.storage->site_stall_ns) {
            extras[site].ns += std::max<int64_t>(ns - extras[site].paged_ns, 0);
        }
    }
    std::map<uint32_t, int64_t> on_all_tracks_ns;
    for (const SiteTotals& totals : phase.sites) on_all_tracks_ns[totals.site] += totals.total_ns;
    std::vector<SiteTotals> sites = phase.sites;
    for (SiteTotals& totals : sites) {
        const int64_t all_ns = on_all_tracks_ns[totals.site];
        totals.total_ns -= prorated(std::min(extras[totals.site].ns, all_ns), totals.total_ns, all_ns);
    }
    return sites;
}

}  // namespace ptk
