// Finds how long each rank waited for the others. The ranks of a collective end together, so the one whose kernel is
// shortest came last, and whatever another's took beyond that was its wait for that one.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

struct RankWait {
    int64_t ns = 0;
    uint32_t for_rank = 0;  ///< its number
};

struct Collectives {
    std::unordered_map<uint32_t, RankWait> waits;  ///< by index in the timeline's work
    uint64_t kernels = 0;
    uint64_t matched = 0;  ///< those that had a counterpart on another rank
};

Collectives match_collectives(const Timeline& timeline, const std::vector<bool>& is_mistimed);

}  // namespace ptk::foreign
