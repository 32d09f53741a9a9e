#include "analysis/ledger/site_table.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/ledger/workers.hpp"

namespace ptk {
namespace {

/// "blk.12.ffn_up.weight" becomes "blk.*.ffn_up.weight".
std::string without_layer(const Site& site) {
    std::string name = site.weight;
    if (site.layer < 0) return name;
    const std::string number = '.' + std::to_string(site.layer) + '.';
    for (size_t at = 0; (at = name.find(number, at)) != std::string::npos; at += 2)
        name.replace(at, number.size(), ".*.");
    return name;
}

std::string name_by(Grouping grouping, const Site& site) {
    if (grouping == Grouping::layer) return site.layer < 0 ? "(no layer)" : "layer " + std::to_string(site.layer);
    if (grouping == Grouping::weight) return site.weight.empty() ? '(' + site.name + ')' : without_layer(site);
    if (grouping == Grouping::tensor) return site.tensor.empty() ? '(' + site.name + ')' : site.tensor;
    return site.name;
}

std::vector<Row> group(const Catalog& catalog, const std::vector<SiteTotals>& sites, bool ops, Grouping grouping) {
    std::map<std::tuple<std::string, std::string, Line>, Totals> groups;
    for (const SiteTotals& totals : sites) {
        const Site& site = catalog.sites[totals.site];
        if ((site.line == Line::op) != ops) continue;
        groups[{name_by(grouping, site), device_of(catalog.tracks[totals.track]), site.line}] += totals;
    }
    std::vector<Row> rows;
    rows.reserve(groups.size());
    for (const auto& [key, totals] : groups) rows.push_back({totals, get<0>(key), get<1>(key), get<2>(key)});
    std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.total_ns > b.total_ns; });
    return rows;
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
    count += other.count;
    total_ns += other.total_ns;
    run_ns += other.run_ns;
    bytes += other.bytes;
    flops += other.flops;
    barrier_ns += other.barrier_ns;
    return *this;
}

void SiteTable::add(const Step& step, const Ledger& ledger) {
    if (last_rows_.size() < step.events.size()) last_rows_.resize(step.events.size(), no_index);
    for (size_t i = 0; i < step.events.size(); ++i) {
        const Event& event = step.events[i];
        if ((event.flags & Event::in_flight) != 0) continue;
        uint32_t& row = last_rows_[i];
        if (row == no_index || rows_[row].site != event.site || rows_[row].track != event.track) {
            const auto [entry, is_new] =
                indices_.try_emplace(uint64_t{event.site} << 32 | event.track, static_cast<uint32_t>(rows_.size()));
            if (is_new) rows_.push_back({{}, event.site, event.track});
            row = entry->second;
        }
        Totals call{(event.flags & Event::continued) == 0, ledger.shares[i], event.end_ns - event.begin_ns};
        if (event.shape != no_index) {
            call.bytes = step.shapes[event.shape].bytes;
            call.flops = step.shapes[event.shape].flops;
        }
        call.barrier_ns = barrier_ns_of(event, ledger.shares[i]);
        rows_[row] += call;
    }
}

std::string device_of(const Track& track) { return track.is_device() ? track.device : "cpu"; }

std::vector<Row> group_ops(const Catalog& catalog, const std::vector<SiteTotals>& sites, Grouping grouping) {
    return group(catalog, sites, true, grouping);
}

std::vector<Row> group_spans(const Catalog& catalog, const std::vector<SiteTotals>& sites) {
    return group(catalog, sites, false, Grouping::op);
}

}  // namespace ptk
