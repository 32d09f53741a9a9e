// Which steps took much longer than their neighbours.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

/// Steps are compared only with those of the same size: the same number of input tokens, and either both timed or both
/// skipped by --every.
inline uint64_t size_of(const StepRecord& step) {
    return uint64_t{step.input_tokens} << 1 | uint64_t{step.sampled_out};
}

/// Contexts are cut into bands, each a little longer than the last. Steps in the same or adjacent bands are alike.
inline constexpr int bands_to_double = 8;
inline int band_of(const StepRecord& step) {
    // The 256 makes short contexts alike, since attention over a few hundred tokens is a small part of a step.
    return static_cast<int>(bands_to_double * std::log2(static_cast<double>(step.context) + 256));
}
inline bool have_like_contexts(const StepRecord& a, const StepRecord& b) {
    return std::abs(band_of(a) - band_of(b)) <= 1;
}

struct Outlier {
    const StepRecord* step = nullptr;
    int64_t typical_ns = 0;
    /// Each line, less what is typical of it. All zero unless the step was timed.
    LineTimes extra_lines{};

    int64_t extra_ns() const { return step->window.wall_ns() - typical_ns; }
    Line grown_line() const;
};

/// `steps` are those of one lane and phase, in order. What is typical is the median of the nearest ones with a like
/// context, so neither a drift nor a long prompt makes an outlier. The result is by extra time, largest first.
std::vector<Outlier> find_outliers(std::span<const StepRecord* const> steps);

}  // namespace ptk
