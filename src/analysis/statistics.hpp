// Order statistics and proportions.
#pragma once

#include <algorithm>
#include <cmath>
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

/// The lower median, or zero if there are no values. It reorders them.
template <class Values>
auto middle_of(Values&& values) {
    using Value = std::remove_cvref_t<decltype(values[0])>;
    if (values.empty()) return Value{};
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
    std::nth_element(values.begin(), middle, values.end());
    return Value{*middle};
}

/// `value` times `part` over `whole`, or zero if there is no whole.
inline int64_t prorated(int64_t value, int64_t part, int64_t whole) {
    if (whole <= 0) return 0;
    return std::llround(static_cast<double>(value) * static_cast<double>(part) / static_cast<double>(whole));
}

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
