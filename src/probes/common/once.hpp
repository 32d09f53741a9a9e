#pragma once

#include "core/base/atomics.hpp"

namespace ptk::probe {

/// For what is to be done once in a process, where no thread need wait for it.
class Once {
public:
    bool first() { return !load_relaxed(done_) && !__atomic_exchange_n(&done_, true, __ATOMIC_RELAXED); }

private:
    bool done_ = false;
};

}  // namespace ptk::probe
