// diff --run: records two commands in turn until their difference is known.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/gate.hpp"
#include "analysis/report/analyzer.hpp"

namespace ptk {

struct DiffPlan {
    /// Lines for a shell: before, and after.
    std::array<std::string, 2> commands;
    std::vector<Gate> gates;
    int64_t budget_ns = 0;
    StepRange range;
    std::string step_on;
    Grouping grouping = Grouping::op;
    bool makes_page = false;
};

/// What a page needs of each run, by the run's name. Which runs it shows is known only after all are read.
using PageRuns = std::map<std::string, std::string>;

/// With its gates checked. Nothing if not one pair ended in time. Throws Error if a command fails or has no steps.
std::optional<Diff> diff_by_running(const DiffPlan& plan, PageRuns& page_runs);

}  // namespace ptk
