// The keys of a phase's JSON that judge it, and those on weight streaming.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/report.hpp"

namespace ptk {

void add_findings_json(nlohmann::ordered_json& json, const PhaseReport& report);

}  // namespace ptk
