#include "analysis/streaming/experts.hpp"

#include <algorithm>

namespace ptk {
namespace {

constexpr uint32_t most_items = 1 << 18;

}  // namespace

void ExpertTracker::add(const Catalog& catalog, const Step& step) {
    if (step.phase == Phase::other) return;
    const size_t phase = index_of(step.phase);
    for (const Mark& mark : step.marks) {
        const auto [id, hit, tokens] = mark.values;
        if (mark.kind != MarkKind::item_used || mark.site == no_index || id < 0) continue;
        auto& [group, layer] = by_site_[mark.site];
        if (group == nullptr) {
            const Site& site = catalog.sites[mark.site];
            group = &groups_[{site.weight, site.tensor}];
            layer = &group->layers[site.layer];
        }
        auto found = layer->items.find(id);
        if (found == layer->items.end()) {
            if (group->items == most_items) {
                ++dropped_;
                continue;
            }
            found = layer->items.emplace(id, Item{static_cast<uint32_t>(layer->items.size()), group->items++}).first;
        }
        Item& item = found->second;
        item.tokens[phase] += static_cast<uint64_t>(std::max<int64_t>(tokens, 1));
        layer->cache.hits[phase].add(layer->cache.stack.use(item.in_layer));
        group->cache.hits[phase].add(group->cache.stack.use(item.in_all));
        if (hit >= 0) group->engine_hits[phase] = group->engine_hits[phase].value_or(0) + (hit != 0);
    }
}

std::vector<Experts> ExpertTracker::report(Phase phase) const {
    const size_t index = index_of(phase);
    std::vector<Experts> reports;
    for (const auto& [names, group] : groups_) {
        Experts experts{names.first, names.second, {}, group.cache.hits[index].curve(), group.engine_hits[index]};
        if (experts.curve.uses == 0) continue;
        for (const auto& [number, layer] : group.layers) {
            LayerExperts used{number, {}, layer.cache.hits[index].curve()};
            for (const auto& [id, item] : layer.items) {
                if (item.tokens[index] != 0) used.chosen[id] = item.tokens[index];
            }
            if (used.curve.uses != 0) experts.layers.push_back(std::move(used));
        }
        reports.push_back(std::move(experts));
    }
    return reports;
}

}  // namespace ptk
