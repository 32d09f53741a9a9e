// What a probe said of a step's batch.
#pragma once

#include <algorithm>
#include <cstdint>

#include "trace/model.hpp"

namespace ptk {

struct BatchFacts {
    uint64_t sequences = 0;
    /// The mean length of those sequences after the step, or 0 if it is not known.
    uint64_t context = 0;
    /// A set of Bound, by bit_of.
    uint64_t bounds = 0;
    /// The share of the KV cache that was in use, or -1 if it is not known.
    double cache_use = -1;
    /// The engine had no room for the batch.
    bool refused = false;
};

inline BatchFacts batch_facts_of(const Step& step) {
    BatchFacts facts;
    for (const Mark& mark : step.marks) {
        if (mark.kind == MarkKind::cache) {
            if (mark.values[0] >= 0) facts.cache_use = std::min(static_cast<double>(mark.values[0]) / 1e6, 1.0);
            facts.refused = mark.values[1] != 0;
        }
        if (mark.kind != MarkKind::batch || mark.values[0] <= 0 || mark.values[1] < 0 || facts.sequences != 0) continue;
        facts.sequences = static_cast<uint64_t>(mark.values[0]);
        facts.context = static_cast<uint64_t>(mark.values[1] / mark.values[0]);
        facts.bounds = static_cast<uint64_t>(mark.values[2]);
    }
    return facts;
}

}  // namespace ptk
