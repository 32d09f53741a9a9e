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
};

/// `typical` are a few steps near it that were not slow.
Explanation explain(const Catalog& catalog, const Outlier& outlier, const Profile& profile,
                    std::span<const Profile* const> typical);

}  // namespace ptk
