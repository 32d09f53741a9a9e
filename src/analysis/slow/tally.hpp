// Adds up slow steps. Only some are explained, and the rest are taken to have the causes of those.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "analysis/slow/cause.hpp"

namespace ptk {

class SlowTally {
public:
    /// Call for every slow step.
    void add_slow(const Outlier& outlier, SlowSteps& slow);
    /// Call also for each slow step that was explained.
    void add_explained(const Outlier& outlier, const Explanation& explanation);
    /// Fills in what is known only of the explained steps, scaled to all that were counted.
    void extrapolate(const Catalog& catalog, SlowSteps& slow) const;

private:
    /// Each step's extra time on the line that grew most, summed over all slow steps and over the explained ones.
    LineTimes grown_ns_{};
    LineTimes explained_grown_ns_{};
    /// The explained steps' extra time on every line.
    LineTimes explained_ns_{};
    std::map<std::pair<Line, std::string>, RecurringStall> stalls_;
    std::map<uint32_t, SiteExtra> sites_;
    int64_t not_paging_ns_ = 0;
};

}  // namespace ptk
