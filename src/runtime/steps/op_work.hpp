// The bytes and FLOPs that an engine gives for an op.
#pragma once

#include <cstdint>

#include "core/segment/records.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// An amount that no op can have, such as a negative one that was cast, is a loss and reads as unknown.
inline uint64_t checked_work(uint64_t amount) {
    if (amount <= max_small) return amount;
    lose(Loss::invalid_argument);
    return 0;
}

}  // namespace ptk::runtime
