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
    /// Every lane, phase, setting, line and count, however small.
    bool full = false;
    bool steps = false;
    bool requests = false;
    /// Only this one.
    std::optional<size_t> request;
    /// Which parts of the text are in full, and not a line or two.
    bool slow = false;
    bool reads = false;
    bool experts = false;

    bool shows_all() const { return full || top; }
    bool asks_for_more() const { return grouping != Grouping::op || slow || reads || experts; }
};

}  // namespace ptk
