// Metrics that the command itself keeps, in the same form as an engine's.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string_view>

#include "analysis/ledger/running_totals.hpp"
#include "core/metrics/metric_set.hpp"

namespace ptk {

/// Fills a MetricSet. It throws std::bad_alloc where the set would fail.
class SeriesBuilder {
public:
    explicit SeriesBuilder(MetricSet& set) : set_(set) {}

    /// The family must be a constant. A label with an empty value is left out.
    void add(const Family& family, std::initializer_list<Label> labels, uint64_t value);

private:
    MetricSet& set_;
    std::map<const Family*, const Family*> copies_;
};

/// The steps that were analysed, their ledger and their ops.
void add_analysis_series(SeriesBuilder& out, const Catalog& catalog, RunningTotals& totals);

}  // namespace ptk
