// What is behind a pertoken_snapshot.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "core/metrics/metric_reader.hpp"
#include "core/segment/totals.hpp"

struct pertoken_snapshot {
    ptk::MetricReader reader;
    uint64_t references = 1;

    ptk::MetricSet& set() { return reader.metrics(); }
    const ptk::MetricSet& set() const { return reader.metrics(); }
};

namespace ptk::runtime {

/// An empty snapshot to fill, or null.
pertoken_snapshot* new_snapshot();

/// Sorts a filled snapshot and returns it. If memory ran out, it releases it and returns null.
pertoken_snapshot* seal(pertoken_snapshot* snapshot);

/// Finds this process's threads, wherever each one's totals are now. It takes no lock.
[[nodiscard]] bool locate_threads(SegmentTotals& totals);

}  // namespace ptk::runtime
