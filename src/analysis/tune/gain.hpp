// What pairs of runs say of a change.
#pragma once

#include "analysis/experiment/pairs.hpp"
#include "analysis/tune/tuning.hpp"

namespace ptk {

/// For each clean pair, the logarithm of how many times faster its second run did the work of `mix`.
std::vector<double> log_speedups(const Pairs<RunProfile>& pairs, const RunProfile& mix);

/// Nothing if no pair is clean.
std::optional<Gain> gain_of(const Pairs<RunProfile>& pairs, const RunProfile& mix);

/// Whether a server's worst wait between tokens grew by more than it wanders.
bool lengthens_waits(const Gain& gain);

/// Nothing if `before` generated nothing.
std::optional<OutputChange> output_change(const RunProfile& before, const RunProfile& after);

}  // namespace ptk
