#include <gtest/gtest.h>

#include <random>

#include "analysis/experiment/pairs.hpp"
#include "analysis/experiment/sequential.hpp"

namespace ptk {
namespace {

/// The share of experiments in which any of 60 looks excludes zero.
template <class Noise>
double share_decided(double mean, Noise noise) {
    constexpr int experiments = 1000;
    std::mt19937 random{1};
    int decided = 0;
    for (int i = 0; i < experiments; ++i) {
        for (std::vector<double> values; values.size() < 60;) {
            values.push_back(mean + noise(random));
            const auto interval = sequential_mean(values);
            if (!interval || (interval->low <= 0 && interval->high >= 0)) continue;
            ++decided;
            break;
        }
    }
    return static_cast<double>(decided) / experiments;
}

TEST(SequentialMean, LookingAfterEveryPairKeepsTheErrorRate) {
    EXPECT_LE(share_decided(0, std::normal_distribution{}), 0.05);
    EXPECT_LE(share_decided(0, std::student_t_distribution{2.0}), 0.05);
}

TEST(SequentialMean, FindsAChangeAsLargeAsTheNoise) { EXPECT_GE(share_decided(1, std::normal_distribution{}), 0.99); }

TEST(SequentialMean, EndsWhereTheBayesFactorIsTwenty) {
    const std::vector<double> values{0.1, 0.3, 0.2, 0.25, 0.05};
    const double low = sequential_mean(values).value_or(Estimate{}).low;
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
        sum += value - low;
        squares += (value - low) * (value - low);
    }
    EXPECT_NEAR(std::sqrt(0.1 / 5.1) * std::pow(5.1 * squares / (5.1 * squares - sum * sum), 2.5), 20, 1e-6);
    EXPECT_FALSE(sequential_mean(std::span{values}.first(2)));
}

struct NumberedTrial {
    Side side{};
    size_t number = 0;
    double foreign_cpus = 0;
};

Pairs<NumberedTrial> three_clean_pairs(const std::vector<double>& loads) {
    size_t runs = 0;
    return run_pairs<NumberedTrial>(
        [&](Side side) {
            const size_t number = runs++;
            return number < loads.size() ? std::optional{NumberedTrial{side, number, loads[number]}} : std::nullopt;
        },
        [](const Pairs<NumberedTrial>& pairs) { return pairs.clean().size() == 3; });
}

std::vector<size_t> numbers_after(const Pairs<NumberedTrial>& pairs) {
    std::vector<size_t> numbers;
    for (const auto* pair : pairs.clean()) {
        EXPECT_EQ((*pair)[1].side, Side::after);
        numbers.push_back((*pair)[1].number);
    }
    return numbers;
}

TEST(Experiment, TheSidesTakeTurnsToGoFirst) {
    EXPECT_EQ(numbers_after(three_clean_pairs(std::vector<double>(20))), (std::vector<size_t>{1, 2, 5}));
}

TEST(Experiment, ADisturbedPairIsRunAgainEvenIfItWasTheFirst) {
    const auto pairs = three_clean_pairs({0.9, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    EXPECT_EQ(numbers_after(pairs), (std::vector<size_t>{2, 5, 6}));
    EXPECT_EQ(pairs.disturbed(), 1U);
}

TEST(Experiment, ANeighbourThatIsAlwaysThereDisturbsNothing) {
    EXPECT_EQ(three_clean_pairs({0.6, 1, 1, 0.7, 0.65, 1}).disturbed(), 0U);
}

TEST(Experiment, HalfAPairIsLeftOut) { EXPECT_EQ(three_clean_pairs({0, 0, 0}).clean().size(), 1U); }

}  // namespace
}  // namespace ptk
