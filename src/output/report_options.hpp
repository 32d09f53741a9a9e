// What the text and JSON reports are asked to show.
#pragma once

#include <cstddef>
#include <optional>

#include "analysis/ledger/site_table.hpp"

namespace ptk {

struct ReportOptions {
    Grouping grouping = Grouping::op;
    /// The rows of each op table in text. Without it, the report keeps to one screen.
    std::optional<size_t> top;
    bool steps = false;
    /// Which parts of the text are in full, and not a line or two.
    bool slow = false;
    bool reads = false;
    bool experts = false;
};

}  // namespace ptk
