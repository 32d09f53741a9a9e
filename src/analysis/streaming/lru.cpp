#include "analysis/streaming/lru.hpp"

#include <algorithm>
#include <numeric>

namespace ptk {

void LruStack::add(uint32_t time, int32_t amount) {
    for (; time < tree_.size(); time += time & -time) tree_[time] += amount;
}

/// Only the order of the last uses matters, so when the times run out they start again from 1.
void LruStack::renumber() {
    std::vector<uint32_t*> by_time(now_ + 1);
    for (uint32_t& time : last_used_) by_time[time] = &time;
    tree_.assign(4 * size_t{items_} + 64, 0);
    now_ = 0;
    for (size_t time = 1; time < by_time.size(); ++time) {
        if (by_time[time] != nullptr) add(*by_time[time] = ++now_, 1);
    }
}

uint32_t LruStack::use(uint32_t item) {
    if (item >= last_used_.size()) last_used_.resize(size_t{item} + 1);
    if (now_ + 1 >= tree_.size()) renumber();
    uint32_t& last = last_used_[item];
    uint32_t smallest_cache = 0;
    if (last == 0) {
        ++items_;
    } else {
        int32_t older = 0;
        for (uint32_t time = last - 1; time != 0; time &= time - 1) older += tree_[time];
        smallest_cache = items_ - static_cast<uint32_t>(older);
        add(last, -1);
    }
    add(last = ++now_, 1);
    return smallest_cache;
}

void HitCounter::add(uint32_t smallest_cache) {
    ++uses_;
    if (smallest_cache == 0) return;
    if (smallest_cache > first_hits_.size()) first_hits_.resize(smallest_cache);
    ++first_hits_[smallest_cache - 1];
}

HitCurve HitCounter::curve() const {
    HitCurve curve{uses_, first_hits_};
    std::partial_sum(curve.hits.begin(), curve.hits.end(), curve.hits.begin());
    return curve;
}

}  // namespace ptk
