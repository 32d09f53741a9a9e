// Finds the spans and ops that fell between two steps. They belong to no step, and come from the source before the
// steps around them.
#pragma once

#include <vector>

#include "analysis/ledger/site_table.hpp"

namespace ptk {

class BetweenEvents {
public:
    void add_unattributed(const EventSet& events);
    /// Call it for every step, in order. Adds what filled the time before `window` to `table`, unless that is null.
    void add_step(const Catalog& catalog, uint32_t lane, const Window& window, SiteTable* table);

private:
    /// A heap, with the earliest begin on top.
    std::vector<Event> ahead_;
    /// Those that had begun by the last step, and may reach past it.
    std::vector<Event> begun_;
    Step stretch_;
    LedgerBuilder ledgers_;
};

}  // namespace ptk
