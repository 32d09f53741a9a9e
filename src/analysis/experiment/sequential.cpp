#include "analysis/experiment/sequential.hpp"

#include <cmath>
#include <numeric>

namespace ptk {

double standard_deviation(std::span<const double> values) {
    const auto n = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return std::sqrt(squares / (n - 1));
}

// The confidence sequence of the sequential t-test with a normal prior on the effect's size (Wang and Ramdas,
// "Anytime-valid t-tests and confidence sequences for Gaussian means with unknown variance").
std::optional<Estimate> sequential_mean(std::span<const double> values) {
    constexpr double error_rate = 0.05;
    // The prior's precision. A larger one narrows long experiments a little, but gives three pairs no interval.
    constexpr double precision = 0.1;
    if (values.size() < fewest_pairs) return std::nullopt;
    const auto n = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
    const double weight = n + precision;
    const double root = std::pow(error_rate * error_rate * precision / weight, 1 / n);
    const double radius =
        standard_deviation(values) * std::sqrt((n - 1) / n * weight * (1 - root) / (weight * root - precision));
    return Estimate{mean, mean - radius, mean + radius};
}

}  // namespace ptk
