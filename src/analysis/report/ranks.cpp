#include "analysis/report/ranks.hpp"

#include <algorithm>
#include <charconv>
#include <map>

namespace ptk {

std::vector<RankReport> ranks_of(const Report& report) {
    if (!report.summary.facts.contains(ranks_fact)) return {};
    std::map<uint32_t, RankReport> by_number;
    for (const LaneReport& lane : report.lanes) {
        const Lane& described = report.catalog.lanes[lane.lane];
        if (described.group.empty()) continue;
        RankReport& rank = by_number[described.rank];
        rank.rank = described.rank;
        for (const PhaseReport& phase : lane.phases) {
            rank.timed_steps += phase.timed_steps;
            rank.timed_wall_ns += phase.timed_wall_ns;
            rank.lines += phase.lines;
            rank.measured_lines |= phase.measured_lines;
            for (const SiteTotals& totals : phase.sites) {
                const Site& site = report.catalog.sites[totals.site];
                if (site.line != Line::comm || !site.name.starts_with(rank_wait_prefix)) continue;
                uint32_t other = 0;
                std::from_chars(site.name.data() + rank_wait_prefix.size(), site.name.data() + site.name.size(), other);
                rank.waits[other] += totals;
            }
        }
    }
    std::vector<RankReport> ranks;
    ranks.reserve(by_number.size());
    for (auto& [number, rank] : by_number) ranks.push_back(std::move(rank));
    return ranks;
}

std::optional<LateRank> late_rank_of(const std::vector<RankReport>& ranks) {
    std::map<uint32_t, Totals> caused;
    for (const RankReport& rank : ranks) {
        for (const auto& [other, totals] : rank.waits) caused[other] += totals;
    }
    const auto most = std::ranges::max_element(caused, {}, [](const auto& entry) {
        return std::pair{entry.second.total_ns, entry.second.run_ns};
    });
    if (most == caused.end()) return std::nullopt;
    LateRank late{most->first, most->second};
    for (const RankReport& rank : ranks) late.others_comm_ns += rank.rank != late.rank ? rank.lines[Line::comm] : 0;
    return late;
}

}  // namespace ptk
