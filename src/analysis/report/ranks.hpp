// The ranks of a distributed run, side by side.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

std::vector<RankReport> ranks_of(const Report& report);

/// The rank that the others waited for most.
struct LateRank {
    uint32_t rank = 0;
    Totals waits;
    int64_t others_comm_ns = 0;
};

/// Nothing if no rank was seen to wait.
std::optional<LateRank> late_rank_of(const std::vector<RankReport>& ranks);

}  // namespace ptk
