// The ranks of a distributed run, as text.
#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

/// Which rank the others wait for, and how much of `comm` that is. Both are empty without ranks.
std::string late_rank_text(const Report& report);
std::string ranks_text(const Report& report, const Terminal& terminal);

}  // namespace ptk
