// What became of each prefetch: it was there when it was needed, it was waited for, or it was never used.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/streaming/streaming.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

struct ItemEvent {
    enum What : uint8_t { prefetched, demanded, awaited, hit, missed };

    /// A read's end, or the start of a wait for a prefetch, or a use.
    int64_t at_ns = 0;
    What what{};
    /// Identifies a tracker, layer and kind. Items are numbered within one such group.
    uint32_t item_group = 0;
    int64_t item = -1;
};

class PrefetchTracker {
public:
    /// One step's events, in any order. A prefetch counts for the phase in which it ended.
    void add(Phase phase, std::vector<ItemEvent>& events);
    Prefetches report(Phase phase) const;

private:
    using Key = std::pair<uint32_t, int64_t>;

    void add(Phase phase, const ItemEvent& event);
    void add_unnamed(Phase phase, const ItemEvent& event);

    /// The prefetched items that have not been used yet.
    std::map<Key, Phase> waiting_;
    /// The items that the step in hand needed and did not have.
    std::set<Key> needed_;
    std::set<uint32_t> item_groups_with_uses_;
    std::array<Prefetches, phase_count> outcomes_;
    /// The prefetches without an item, and the waits for such.
    std::array<uint64_t, phase_count> unnamed_{};
    std::array<uint64_t, phase_count> unnamed_waits_{};
    /// By item group: the prefetches whose item was read again before any use.
    std::array<std::map<uint32_t, uint64_t>, phase_count> replaced_;
};

}  // namespace ptk
