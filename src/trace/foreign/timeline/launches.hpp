// Ties device work to the calls that launched it, and calls to the framework's ops that made them.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

struct CallFacts {
    uint32_t op_label = no_index;  ///< of the innermost PyTorch op around it, or of the node that it is
    bool has_work = false;
    bool blocked = false;  ///< it waited for its copy
    bool nested = false;   ///< in a call that already accounts for its time
};

struct Launches {
    std::vector<uint32_t> call_of_work;  ///< no_index for work that has no launch record
    std::vector<CallFacts> calls;
    uint64_t unlinked = 0;
    uint64_t ambiguous = 0;  ///< work that calls of two processes could each have launched

    bool any_linked() const { return unlinked < call_of_work.size(); }
};

Launches link_launches(const Timeline& timeline);

}  // namespace ptk::foreign
