#include "analysis/streaming/reads.hpp"

#include <algorithm>

#include "core/metrics/reads.hpp"

namespace ptk {

ReadTotals& ReadTotals::operator+=(const ReadTotals& other) {
    reads += other.reads;
    bytes += other.bytes;
    read_ns += other.read_ns;
    longest_ns = std::max(longest_ns, other.longest_ns);
    wait_ns += other.wait_ns;
    return *this;
}

void collect_reads(const Catalog& catalog, const EventSet& events, std::vector<ReadEvent>& reads) {
    for (const Event& event : events.events) {
        const Site& site = catalog.sites[event.site];
        const bool in_flight = (event.flags & Event::in_flight) != 0;
        if (site.line != Line::read || site.type.empty() ||
            site.name != (in_flight ? read_site_name : wait_site_name)) {
            continue;
        }
        reads.push_back({event.begin_ns, event.end_ns, event.site, catalog.tracks[event.track].process, in_flight,
                         event.shape != no_index ? events.shapes[event.shape].bytes : 0,
                         event.detail != no_index ? events.details[event.detail].item : -1});
    }
}

uint32_t ReadAccount::item_group_of(const Catalog& catalog, uint32_t site) {
    const auto [entry, is_new] = item_groups_by_site_.try_emplace(site);
    if (is_new) {
        const Site& named = catalog.sites[site];
        entry->second =
            item_groups_.try_emplace({named.weight, named.layer, named.tensor}, item_groups_.size()).first->second;
    }
    return entry->second;
}

void ReadAccount::add(const Catalog& catalog, const Step& step, const Ledger& ledger, std::vector<ReadEvent>& reads) {
    if (reads.empty() && item_groups_.empty()) return;
    Sums& sums = sums_[index_of(step.phase)];
    std::ranges::sort(reads, {}, &ReadEvent::begin_ns);
    items_.clear();
    int64_t busy_ns = 0;
    for (const ReadEvent& read : reads) {
        const int64_t ns = read.end_ns - read.begin_ns;
        const bool is_prefetch = catalog.sites[read.site].type == read_source_names.back();
        const uint32_t item_group = item_group_of(catalog, read.site);
        if (!read.in_flight) {
            sums.by_site[read.site].wait_ns += ns;
            if (is_prefetch) items_.push_back({read.begin_ns, ItemEvent::awaited, item_group, read.item});
            continue;
        }
        sums.by_site[read.site] += {1, read.bytes, ns, ns};
        items_.push_back(
            {read.end_ns, is_prefetch ? ItemEvent::prefetched : ItemEvent::demanded, item_group, read.item});
        if (read.end_ns <= busy_until_ns_) continue;
        busy_ns += read.end_ns - std::max(read.begin_ns, busy_until_ns_);
        busy_until_ns_ = read.end_ns;
    }
    for (const Mark& mark : step.marks) {
        if (mark.kind != MarkKind::item_used || mark.site == no_index) continue;
        items_.push_back({mark.at_ns, mark.values[1] > 0 ? ItemEvent::hit : ItemEvent::missed,
                          item_group_of(catalog, mark.site), mark.values[0]});
    }
    prefetches_.add(step.phase, items_);
    sums.busy_ns += busy_ns;
    if (!step.timed()) return;
    sums.stalled_ns += ledger.lines[Line::read];
    sums.hidden_ns += std::max<int64_t>(busy_ns - ledger.lines[Line::read], 0);
}

std::optional<Reads> ReadAccount::report(const Catalog& catalog, Phase phase) const {
    const Sums& sums = sums_[index_of(phase)];
    if (sums.by_site.empty()) return std::nullopt;
    Reads reads{{}, {}, sums.busy_ns, sums.stalled_ns, sums.hidden_ns, prefetches_.report(phase)};
    std::map<std::tuple<std::string, int32_t, std::string, std::string>, ReadTotals> cells;
    for (const auto& [index, totals] : sums.by_site) {
        const Site& site = catalog.sites[index];
        cells[{site.weight, site.layer, site.tensor, site.type}] += totals;
        reads.total += totals;
    }
    for (const auto& [key, totals] : cells) {
        reads.rows.push_back({totals, get<0>(key), get<1>(key), get<2>(key), get<3>(key)});
    }
    return reads;
}

}  // namespace ptk
