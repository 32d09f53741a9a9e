// What made one step slow.
#pragma once

#include <span>

#include "analysis/slow/outliers.hpp"
#include "analysis/slow/profile.hpp"

namespace ptk {

struct Explanation {
    SlowStep step;
    /// How much of the line's growth is likely to be the program's fault, and not the machine's.
    int64_t in_program_ns = 0;
    /// Each site's share of the step's extra time.
    std::vector<SiteTime> extras;
};

/// `typical` are a few steps near it that were not slow. `periodic` is whether find_periodic() returned this step.
Explanation explain(const Catalog& catalog, const Outlier& outlier, const Profile& profile,
                    std::span<const Profile* const> typical, bool periodic);

}  // namespace ptk
