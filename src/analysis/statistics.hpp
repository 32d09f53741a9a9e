// Order statistics.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace ptk {

struct Quantiles {
    int64_t p50 = 0;
    int64_t p90 = 0;
    int64_t p99 = 0;
    int64_t max = 0;
};

/// By nearest rank, so each is one of the values. All zero if there are none.
Quantiles quantiles_of(std::vector<int64_t> values);

/// An estimate with its 95% confidence interval.
struct Estimate {
    double value = 0;
    double low = 0;
    double high = 0;
};

/// The median of independent values, with an interval that assumes nothing of their distribution. Fewer than six
/// values give no such interval.
std::optional<Estimate> median_of(std::vector<double> values);

}  // namespace ptk
