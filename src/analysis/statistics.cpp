#include "analysis/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace ptk {
namespace {

/// The largest k for which fewer than k of `n` fair coins come up heads at most 2.5% of the time.
size_t lower_rank(size_t n) {
    const auto total = static_cast<double>(n);
    double log_chance = -total * std::log(2.0);
    double tail = 0;
    size_t k = 0;
    for (; (tail += std::exp(log_chance)) <= 0.025; ++k) {
        log_chance += std::log((total - static_cast<double>(k)) / static_cast<double>(k + 1));
    }
    return k;
}

}  // namespace

Quantiles quantiles_of(std::vector<int64_t> values) {
    if (values.empty()) return {};
    std::sort(values.begin(), values.end());
    const auto at = [&](size_t percent) { return values[(values.size() * percent + 99) / 100 - 1]; };
    return {at(50), at(90), at(99), values.back()};
}

std::optional<Estimate> median_of(std::vector<double> values) {
    const size_t n = values.size();
    const size_t k = lower_rank(n);
    if (k == 0) return std::nullopt;
    std::sort(values.begin(), values.end());
    return Estimate{(values[(n - 1) / 2] + values[n / 2]) / 2, values[k - 1], values[n - k]};
}

}  // namespace ptk
