// --max-regression: whether a change is over a limit, beyond what noise explains.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diff/diff.hpp"

namespace ptk {

struct Gate {
    /// Without it, every phase. Steps of no phase, such as a warm-up, count only where there are no others.
    std::optional<Phase> phase;
    Measure measure{Measure::Kind::time, "time"};
    double limit = 0;  ///< a share
};

/// From "[[PHASE.]METRIC=]N%". Throws Error.
Gate parse_gate(std::string_view text);

/// How many of `pairs` must be over the limit: four of five, and as sure a majority of any other number.
size_t pairs_needed(size_t pairs);

/// One result for each gate, in order, and then those for the further phases of gates that name none.
/// Throws Error if a run did not measure what a gate is about: a gate that sees nothing must not pass.
std::vector<GateResult> check_gates(const Diff& diff, const std::vector<Gate>& gates);

}  // namespace ptk
