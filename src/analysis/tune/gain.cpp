#include "analysis/tune/gain.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/experiment/sequential.hpp"

namespace ptk {
namespace {

using CleanPairs = std::vector<const Pairs<RunProfile>::Pair*>;

template <class Of>
BeforeAfter means_of(const CleanPairs& pairs, Of of) {
    BeforeAfter means;
    for (const auto* pair : pairs) {
        means.before += of((*pair)[0]) / static_cast<double>(pairs.size());
        means.after += of((*pair)[1]) / static_cast<double>(pairs.size());
    }
    return means;
}

template <class Tokens, class Time>
std::optional<BeforeAfter> rates_of(const CleanPairs& pairs, Tokens tokens_in, Time time_in) {
    const BeforeAfter tokens = means_of(pairs, tokens_in);
    const BeforeAfter ns = means_of(pairs, time_in);
    if (tokens.before * tokens.after * ns.before * ns.after <= 0) return std::nullopt;
    return BeforeAfter{1e9 * tokens.before / ns.before, 1e9 * tokens.after / ns.after};
}

void find_moved_part(const CleanPairs& pairs, const RunProfile& mix, Gain& gain) {
    for (const auto& part : parts_for((*pairs[0])[0], mix)) {
        const BeforeAfter ns = means_of(pairs, [&](const RunProfile& run) { return parts_for(run, mix)[part.first]; });
        if (ns.before - ns.after <= gain.part_ns.before - gain.part_ns.after) continue;
        gain.part = part.first;
        gain.part_ns = ns;
    }
}

}  // namespace

std::vector<double> log_speedups(const Pairs<RunProfile>& pairs, const RunProfile& mix) {
    std::vector<double> logs;
    for (const auto* pair : pairs.clean())
        logs.push_back(std::log(time_for((*pair)[0], mix) / time_for((*pair)[1], mix)));
    return logs;
}

std::optional<Gain> gain_of(const Pairs<RunProfile>& pairs, const RunProfile& mix) {
    const CleanPairs clean = pairs.clean();
    if (clean.empty()) return std::nullopt;
    const std::vector<double> logs = log_speedups(pairs, mix);
    Gain gain{.pairs = clean.size(),
              .disturbed = pairs.disturbed(),
              .speedup = std::exp(std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size())),
              .is_scaled = std::ranges::any_of(clean, [](const auto* pair) { return (*pair)[0].is_scaled; })};
    if (const std::optional<Estimate> mean = sequential_mean(logs)) {
        // Every scaled run shares the error of the one whole run, which is about that of one pair.
        const double shared = gain.is_scaled ? 2 * standard_deviation(logs) : 0;
        const double radius = std::hypot(mean->high - mean->value, shared);
        gain.interval = Estimate{gain.speedup, gain.speedup / std::exp(radius), gain.speedup * std::exp(radius)};
    }
    for (size_t i = 0; i < phase_count; ++i) {
        gain.rates[i] = rates_of(
            clean, [i](const RunProfile& run) { return run.phases[i].tokens; },
            [i](const RunProfile& run) { return run.phases[i].ns; });
    }
    find_moved_part(clean, mix, gain);
    if (!mix.served) return gain;
    const auto served = [](double Served::*figure) {
        return [figure](const RunProfile& run) { return run.served.value_or(Served{}).*figure; };
    };
    gain.throughput = rates_of(clean, served(&Served::output_tokens), served(&Served::ns));
    gain.worst_wait_ns = means_of(clean, served(&Served::worst_wait_ns));
    return gain;
}

bool lengthens_waits(const Gain& gain) {
    constexpr double unnoticed_ns = 20e6;
    return gain.worst_wait_ns && gain.worst_wait_ns->after > 1.25 * gain.worst_wait_ns->before + unnoticed_ns;
}

std::optional<OutputChange> output_change(const RunProfile& before, const RunProfile& after) {
    OutputChange change;
    for (size_t i = 0; i < std::min(before.output.size(), after.output.size()); ++i) {
        const Words& was = before.output[i];
        change.same += static_cast<size_t>(std::ranges::mismatch(was, after.output[i]).in1 - was.begin());
        change.total += std::max(was.size(), after.output[i].size());
    }
    return change.total != 0 ? std::optional{change} : std::nullopt;
}

}  // namespace ptk
