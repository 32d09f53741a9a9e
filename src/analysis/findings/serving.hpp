// Findings about a server's requests. They cost its clients time, whatever they do to its rate.
#pragma once

#include <span>

#include "analysis/report/report.hpp"

namespace ptk {

/// Puts each before the other findings of the phase that it concerns. `rows` are the lane's own, by arrival.
void check_serving(const Report& report, std::span<const RequestRow* const> rows, LaneReport& lane);

/// Those of all the lane's phases, the weightiest first.
std::vector<const Finding*> serving_findings(const LaneReport& lane);

}  // namespace ptk
