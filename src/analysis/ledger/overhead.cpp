#include "analysis/ledger/overhead.hpp"

namespace ptk {

std::optional<Overhead> paired_overhead(std::span<const StepRecord* const> steps) {
    std::vector<double> shares;
    for (size_t i = 1; i < steps.size(); ++i) {
        const StepRecord& timed = *steps[i - 1];
        const StepRecord& plain = *steps[i];
        if (!timed.timed() || !plain.sampled_out || plain.incomplete || timed.input_tokens != plain.input_tokens ||
            plain.window.wall_ns() == 0) {
            continue;
        }
        shares.push_back(static_cast<double>(timed.window.wall_ns()) / static_cast<double>(plain.window.wall_ns()) - 1);
    }
    const size_t pairs = shares.size();
    const std::optional<Estimate> median = median_of(std::move(shares));
    if (!median) return std::nullopt;
    return Overhead{pairs, *median};
}

}  // namespace ptk
