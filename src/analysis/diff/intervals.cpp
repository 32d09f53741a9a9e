#include "analysis/diff/intervals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/experiment/sequential.hpp"

namespace ptk {
namespace {

constexpr size_t fewest_batches = 4;
/// Beyond this, a few dozen batches say little of the correlation, and the interval would grow without bound.
constexpr double most_correlation = 0.85;

/// The variance of a mean, and the degrees of freedom with which it is known.
struct Noise {
    double variance = 0;
    double freedom = 1;
};

/// Student's t at 97.5%: a table, and then its expansion about the normal quantile.
double t_quantile(double freedom) {
    constexpr std::array table{12.706, 4.303, 3.182, 2.776, 2.571};
    if (freedom < table.size()) {
        const double place = std::max(freedom, 1.0) - 1;
        const auto below = static_cast<size_t>(place);
        return std::lerp(table[below], table[below + 1], place - static_cast<double>(below));
    }
    return 1.95996 + (2.37227 + (2.8225 + 2.5558 / freedom) / freedom) / freedom;
}

std::vector<double> centred(std::vector<double> values) {
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    for (double& value : values) value -= mean;
    return values;
}

Noise independent_noise(const std::vector<double>& residuals) {
    const auto n = static_cast<double>(residuals.size());
    return {std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) / (n * (n - 1)), n - 1};
}

/// Batch means. What correlation is left between neighbouring batches makes them count as fewer.
std::optional<Noise> noise_within(const std::vector<double>& residuals) {
    if (residuals.size() < fewest_batches) return std::nullopt;
    const Noise plain = independent_noise(residuals);
    if (plain.variance == 0) return plain;
    const auto n = static_cast<double>(residuals.size());
    const double seen = std::inner_product(residuals.begin() + 1, residuals.end(), residuals.begin(), 0.0) /
                        (plain.variance * n * (n - 1));
    // A short series shows less correlation than it has, by about (1 + 3r) / n.
    const double correlation = std::clamp(seen + (1 + 3 * seen) / n, 0.0, most_correlation);
    const double inflation = (1 + correlation) / (1 - correlation);
    return Noise{plain.variance * inflation, std::max<double>(plain.freedom / inflation, fewest_batches - 1)};
}

std::optional<Noise> noise_of(std::span<const Figure> runs) {
    if (runs.size() == 1) return noise_within(runs[0].residuals);
    std::vector<double> values;
    values.reserve(runs.size());
    for (const Figure& run : runs) values.push_back(run.value);
    return independent_noise(centred(std::move(values)));
}

std::optional<Noise> paired_noise(std::span<const Figure> before, std::span<const Figure> after) {
    std::vector<double> differences;
    if (before.size() > 1) {
        for (size_t i = 0; i < before.size(); ++i) differences.push_back(after[i].value - before[i].value);
        return independent_noise(centred(std::move(differences)));
    }
    // What both runs share, such as slowing down as the context grows, is no noise.
    differences = after[0].residuals;
    for (size_t i = 0; i < differences.size(); ++i) differences[i] -= before[0].residuals[i];
    return noise_within(differences);
}

/// Welch's.
std::optional<Noise> unpaired_noise(std::span<const Figure> before, std::span<const Figure> after) {
    if (before.size() > after.size()) std::swap(before, after);
    const std::optional<Noise> many = noise_of(after);
    if (before.size() == 1 && after.size() > 1) {
        // A lone run is taken to vary as much as each of the other side's.
        return Noise{many->variance * static_cast<double>(after.size() + 1), many->freedom};
    }
    const std::optional<Noise> few = noise_of(before);
    if (!few || !many) return std::nullopt;
    const double variance = few->variance + many->variance;
    if (variance == 0) return Noise{};
    return Noise{variance,
                 variance * variance /
                     (few->variance * few->variance / few->freedom + many->variance * many->variance / many->freedom)};
}

}  // namespace

Figure ratio_of(std::span<const double> amounts, std::span<const double> units) {
    const double all_units = std::accumulate(units.begin(), units.end(), 0.0);
    if (all_units == 0) return {};
    Figure figure{std::accumulate(amounts.begin(), amounts.end(), 0.0) / all_units};
    for (size_t i = 0; i < amounts.size(); ++i) {
        if (amounts[i] != 0 || units[i] != 0) figure.residuals.push_back(amounts[i] - figure.value * units[i]);
    }
    for (double& residual : figure.residuals) residual *= static_cast<double>(figure.residuals.size()) / all_units;
    return figure;
}

double mean_of(std::span<const Figure> runs) {
    // About the first, so that runs that agree give their own value exactly.
    double sum = 0;
    for (const Figure& run : runs) sum += run.value - runs[0].value;
    return runs[0].value + sum / static_cast<double>(runs.size());
}

std::optional<Estimate> difference_of(std::span<const Figure> before, std::span<const Figure> after, bool paired) {
    paired = paired && before.size() == after.size() &&
             (before.size() > 1 || before[0].residuals.size() == after[0].residuals.size());
    const std::optional<Noise> noise = paired ? paired_noise(before, after) : unpaired_noise(before, after);
    if (!noise) return std::nullopt;
    const double difference = mean_of(after) - mean_of(before);
    const double margin = t_quantile(noise->freedom) * std::sqrt(noise->variance);
    return Estimate{difference, difference - margin, difference + margin};
}

std::optional<Estimate> sequential_difference(std::span<const Figure> before, std::span<const Figure> after) {
    // A machine that slows down multiplies both sides of a pair, which their ratio cancels.
    const auto is_positive = [](const Figure& run) { return run.value > 0; };
    const bool as_ratios = std::ranges::all_of(before, is_positive) && std::ranges::all_of(after, is_positive);
    std::vector<double> changes(before.size());
    for (size_t i = 0; i < changes.size(); ++i) {
        changes[i] = as_ratios ? std::log(after[i].value / before[i].value) : after[i].value - before[i].value;
    }
    const std::optional<Estimate> change = sequential_mean(changes);
    if (!change || !as_ratios) return change;
    const double base = mean_of(before);
    const double difference = mean_of(after) - base;
    return Estimate{difference, std::min(base * std::expm1(change->low), difference),
                    std::max(base * std::expm1(change->high), difference)};
}

}  // namespace ptk
