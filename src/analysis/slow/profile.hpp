// A step's time by site, and the sites on which a slow step spent more than typical ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/ledger/usage.hpp"
#include "analysis/report/report.hpp"

namespace ptk {

struct SiteTime {
    uint32_t site = 0;
    int64_t ns = 0;
};

struct Profile {
    StepRecord record;
    std::optional<Usage> usage;
    /// Each site's part of the ledger, by site. A site whose events other work overlapped completely has no time.
    std::vector<SiteTime> sites;
    /// The part of the op line that ran on threads.
    int64_t cpu_op_ns = 0;
    /// The wait for a read that held the step up longest.
    uint32_t wait_site = no_index;
    int64_t wait_item = -1;
};

Profile profile_of(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger);

/// For each site of `profile`, its time less the median of the `typical` ones'.
std::vector<SiteTime> extra_by_site(const Profile& profile, std::span<const Profile* const> typical);

/// The site or name, and the layer, that account for at least half of some extra time.
struct Culprit {
    std::string name;  ///< empty if none does. For a single op, it includes the weight's name
    int64_t ns = 0;
    bool one_site = false;
    int32_t layer = -1;
};

Culprit culprit_of(const Catalog& catalog, std::span<const SiteTime> extras, int64_t extra_ns);

}  // namespace ptk
