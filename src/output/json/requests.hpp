// Requests, as docs/schema/report.schema.json has them.
#pragma once

#include "analysis/report/report.hpp"
#include "output/json/json.hpp"

namespace ptk {

Json quantiles_json(const Quantiles& values);

/// A lane's summary.
Json requests_json(const LaneReport& lane, const RequestReport& report);

Json request_json(const Report& report, size_t number);

}  // namespace ptk
