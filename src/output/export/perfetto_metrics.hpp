// A run's metrics in a Perfetto trace. A recording has only their last values, so they stand at its end.
#pragma once

#include <cstdint>

#include "core/metrics/metric_set.hpp"
#include "output/export/perfetto_packets.hpp"

namespace ptk::perfetto {

/// A counter or a gauge is a counter track. A histogram or a decision is an instant with arguments.
void add_metrics(Packets& packets, const MetricSet& metrics, int64_t at_ns);

}  // namespace ptk::perfetto
