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
    /// For every slow step.
    void count(const Outlier& outlier, SlowSteps& slow);
    /// For those that were explained.
    void add(const Outlier& outlier, const Explanation& explanation);
    /// Fills in what is known only of the explained steps, scaled to all that were counted.
    void extend(const Catalog& catalog, SlowSteps& slow) const;

private:
    /// Each step's extra time on the line that grew most: of all, and of the explained.
    LineTimes grown_ns_{};
    LineTimes explained_grown_ns_{};
    /// That of the explained on every line.
    LineTimes explained_ns_{};
    std::map<std::pair<Line, std::string>, RecurringStall> stalls_;
    std::map<uint32_t, SiteExtra> sites_;
    int64_t not_paging_ns_ = 0;
};

}  // namespace ptk
