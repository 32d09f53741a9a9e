// Which experts a lane used, and the hit rate that a cache of each size would have had.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/streaming/lru.hpp"
#include "trace/model.hpp"

namespace ptk {

/// The caches last from phase to phase, so a prompt warms them for its decode. Warm-up passes, which use every
/// expert, are left out.
class ExpertTracker {
public:
    void add(const Catalog& catalog, const Step& step);
    std::vector<Experts> report(Phase phase) const;
    /// Uses that were left out because there were too many different items.
    uint64_t dropped() const { return dropped_; }

private:
    struct Item {
        uint32_t in_layer;
        uint32_t in_all;
        std::array<uint64_t, phase_count> tokens{};
    };
    struct Cache {
        LruStack stack;
        std::array<HitCounter, phase_count> hits;
    };
    struct Layer {
        std::unordered_map<int64_t, Item> items;
        Cache cache;
    };
    struct Group {
        std::map<int32_t, Layer> layers;
        uint32_t items = 0;
        Cache cache;
        std::array<std::optional<uint64_t>, phase_count> engine_hits;
    };

    std::map<std::pair<std::string, std::string>, Group> groups_;
    std::unordered_map<uint32_t, std::pair<Group*, Layer*>> by_site_;
    uint64_t dropped_ = 0;
};

}  // namespace ptk
