// One self-contained HTML file. The data goes in as JSON, and the script in page/ draws it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "analysis/diff/diff.hpp"
#include "output/html/kept_steps.hpp"

namespace ptk {

/// The input that a page shows.
struct PageSource {
    std::string name;
    /// The shell command that reports it with the same steps.
    std::string command;
};

std::string report_page(const PageSource& source, const Report& report, const KeptSteps& kept);

/// A run's part of a diff's page. It is small, so the rest of the run can be dropped once this is made.
std::string diff_page_run(const PageSource& source, const Report& report, const KeptSteps& kept);

/// The run that a page shows for a side: the one with the median time.
const RunFigures& run_to_show(const Diff& diff, const std::vector<RunFigures>& side);

/// `before` and `after` are from diff_page_run().
std::string diff_page(const Diff& diff, const std::string& before, const std::string& after);

}  // namespace ptk
