// Metrics, decisions and read tables as JSON.
#pragma once

#include "core/base/text.hpp"
#include "core/metrics/metric_set.hpp"
#include "core/metrics/reads.hpp"

namespace ptk {

/// {"metrics": [...], "decisions": [...], "reads": [...]}, for a set that is sorted.
void write_json(Text& out, const MetricSet& set);

void write_json(Text& out, const ReadCell& cell);

/// Cells that are all zero are left out.
void write_json(Text& out, const ReadTable& table);

}  // namespace ptk
