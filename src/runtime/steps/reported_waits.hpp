// Waits that are reported after the fact, as coroutines and tasks do. An inner one comes first, and the one around it
// must not count that time again.
#pragma once

#include <cstdint>

#include "core/platform/ticks.hpp"

namespace ptk::runtime {

struct NewWaiting {
    uint64_t waits;
    uint64_t ns;
};

/// What a wait of `ns` from `begin` adds to those that `owner`, a step or else a thread, has reported.
NewWaiting add_reported_wait(uint64_t owner, Ticks begin, uint64_t ns);

}  // namespace ptk::runtime
