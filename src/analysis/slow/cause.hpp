// What made one step slow.
#pragma once

#include <span>

#include "analysis/slow/outliers.hpp"
#include "analysis/slow/profile.hpp"

namespace ptk {

struct Explanation {
    SlowStep step;
    /// Whether the program, and not the machine, is likely to be at fault.
    bool in_program = false;
    /// What each site had of the lines' extra time.
    std::vector<SiteTime> extras;
};

/// `typical` are a few steps near it that were not slow. `periodic` is whether find_periodic() gave it.
Explanation explain(const Catalog& catalog, const Outlier& outlier, const Profile& profile,
                    std::span<const Profile* const> typical, bool periodic);

}  // namespace ptk
