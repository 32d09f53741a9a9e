// The keys of a phase's JSON that judge it, and those on weight streaming.
#pragma once

#include "analysis/report/report.hpp"
#include "output/json/json.hpp"

namespace ptk {

void add_findings_json(Json& json, const PhaseReport& report);

Json finding_json(const Finding& finding, const PhaseReport& report);

}  // namespace ptk
