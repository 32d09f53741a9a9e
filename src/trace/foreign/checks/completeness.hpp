// Finds the steps that a trace does not hold truly and whole.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/foreign/steps/attribution.hpp"

namespace ptk::foreign {

enum class Completeness : uint8_t {
    whole,
    flawed,    ///< some of its device work is missing or mistimed
    cut_short  ///< the profiler stopped before its work, so its tokens would count without their time
};

struct StepChecks {
    std::vector<Completeness> steps;
    uint64_t missing_ops = 0;  ///< launches that have no work
};

/// A trace that is all one step keeps its ledger up to this share of flawed device work.
inline constexpr double most_flawed_share = 0.02;

/// `is_mistimed` has an entry for each piece of the timeline's work.
StepChecks check_steps(const Timeline& timeline, const StepIndex& index, const Launches& launches,
                       const Attribution& owners, const std::vector<bool>& is_mistimed);

}  // namespace ptk::foreign
