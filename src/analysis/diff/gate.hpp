// --max-regression: whether a change is over a limit, beyond what noise explains.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/diff/diff.hpp"

namespace ptk {

struct Gate {
    /// Without it, the phase that matters most among those that any run has.
    std::optional<Phase> phase;
    Measure measure{Measure::Kind::time, "time"};
    double limit = 0;  ///< a share
};

/// From "[[PHASE.]METRIC=]N%". Throws Error.
Gate parse_gate(std::string_view text);

/// How many of `pairs` must be over the limit: four of five, and as sure a majority of any other number.
size_t pairs_needed(size_t pairs);

/// Throws Error if a run did not measure what the gate is about: a gate that sees nothing must not pass.
GateResult check_gate(const Diff& diff, const Gate& gate);

}  // namespace ptk
