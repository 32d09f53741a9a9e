// The changes that could help a run, judged by where its time went.
#pragma once

#include <vector>

#include "analysis/tune/llama_command.hpp"
#include "analysis/tune/profile.hpp"

namespace ptk {

/// Settings that are tried together.
struct Candidate {
    std::vector<Adjustment> adjustments;

    Words words() const;
    Effect effect() const;
};

/// The most promising first. Lossy ones are among them, and so may be those that this build does not accept.
std::vector<Candidate> candidates_for(const LlamaCommand& command, const RunProfile& run);

/// Where a number of threads helped one phase and hurt the other: the better number for each.
std::optional<Candidate> threads_by_phase(const LlamaCommand& command, const RunProfile& before,
                                          const RunProfile& after);

}  // namespace ptk
