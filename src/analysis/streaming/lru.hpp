// The hit rate of a least-recently-used cache of every size, in one pass. A use hits in a cache of n items exactly when
// fewer than n other items were used since that item's last use, so counting those answers for all sizes at once.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/streaming/streaming.hpp"

namespace ptk {

/// Memory grows with the items, not with the uses, and a use costs their logarithm.
class LruStack {
public:
    /// Items are numbered from 0. Returns the smallest cache that would have hit, or 0 for an item's first use.
    uint32_t use(uint32_t item);

private:
    void add(uint32_t time, int32_t amount);
    void renumber();

    std::vector<uint32_t> last_used_;  ///< by item; 0 for never
    /// A Fenwick tree over times, with a one at each item's last use.
    std::vector<int32_t> tree_;
    uint32_t now_ = 0;
    uint32_t items_ = 0;
};

/// Counts what LruStack::use() returns.
class HitCounter {
public:
    void add(uint32_t smallest_cache);
    HitCurve curve() const;

private:
    uint64_t uses_ = 0;
    std::vector<uint64_t> first_hits_;
};

}  // namespace ptk
