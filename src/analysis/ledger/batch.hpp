// What a probe said of a step's batch.
#pragma once

#include <cstdint>

#include "trace/model.hpp"

namespace ptk {

struct BatchFacts {
    uint64_t sequences = 0;
    /// The mean length of those sequences after the step, or 0 if it is not known.
    uint64_t context = 0;
    /// A set of Bound, by bit_of.
    uint64_t bounds = 0;
};

inline BatchFacts batch_facts_of(const Step& step) {
    for (const Mark& mark : step.marks) {
        if (mark.kind != MarkKind::batch || mark.values[0] <= 0 || mark.values[1] < 0) continue;
        return {static_cast<uint64_t>(mark.values[0]), static_cast<uint64_t>(mark.values[1] / mark.values[0]),
                static_cast<uint64_t>(mark.values[2])};
    }
    return {};
}

}  // namespace ptk
