// The metrics, decisions and read tables of an input, summed over its processes.
#pragma once

#include <memory>

namespace ptk {

class MetricSet;

/// A value that is cheap to copy. core/metrics/metric_set.hpp says what is in it.
class Metrics {
public:
    /// Adds one more process's, or one more segment's.
    void add(const MetricSet& more);

    /// It is sorted, and good until the next add().
    const MetricSet& set() const;

    bool operator==(const Metrics& other) const;

private:
    std::shared_ptr<const MetricSet> set_;
};

}  // namespace ptk
