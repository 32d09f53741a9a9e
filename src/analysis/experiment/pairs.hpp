// The runner of experiments: pairs of trials, until the answer is known or no more can be run.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

enum class Side : uint8_t { before, after };

/// The last three are stops: at the trial's own limit of time, at the end of the budget, and by the user.
enum class TrialEnd : uint8_t { finished, failed, over_limit, budget, interrupt };

/// The CPUs that other processes and the hypervisor took while the run was in its steps. 0 if that is not known.
inline double foreign_cpus_of(const Report& report) {
    CpuUse use;
    for (const LaneReport& lane : report.lanes) {
        for (const PhaseReport& phase : lane.phases) use += phase.cpu_use;
    }
    return use.others + use.stolen;
}

/// Whether a trial had clearly more company than is `usual`. Work that is always there is part of the question.
inline bool is_disturbed(double foreign_cpus, double usual) { return foreign_cpus > 1.25 * usual + 0.2; }

/// A Trial has a member `foreign_cpus`.
template <class Trial>
class Pairs {
public:
    using Pair = std::array<Trial, 2>;

    void add(Pair pair) { all_.push_back(std::move(pair)); }

    /// Those in which neither trial was disturbed. The times play no part in that, so leaving out the rest biases none.
    std::vector<const Pair*> clean() const {
        std::array<double, 2> usual{};
        for (size_t side = 0; side < usual.size(); ++side) {
            std::vector<double> loads;
            loads.reserve(all_.size());
            for (const Pair& pair : all_) loads.push_back(pair[side].foreign_cpus);
            usual[side] = middle_of(loads);
        }
        std::vector<const Pair*> kept;
        for (const Pair& pair : all_) {
            if (!is_disturbed(pair[0].foreign_cpus, usual[0]) && !is_disturbed(pair[1].foreign_cpus, usual[1])) {
                kept.push_back(&pair);
            }
        }
        return kept;
    }
    size_t disturbed() const { return all_.size() - clean().size(); }

private:
    std::vector<Pair> all_;
};

/// `run(Side)` gives a Trial, or nothing to end the experiment. `is_known(pairs)` is asked after each pair.
/// The sides take turns to go first, so that neither gains from a drift, or from what the other leaves in the caches.
template <class Trial, class Run, class IsKnown>
Pairs<Trial> run_pairs(Run run, IsKnown is_known) {
    Pairs<Trial> pairs;
    for (bool swapped = false;; swapped = !swapped) {
        std::optional<Trial> first = run(swapped ? Side::after : Side::before);
        if (!first) return pairs;
        std::optional<Trial> next = run(swapped ? Side::before : Side::after);
        if (!next) return pairs;
        if (swapped) std::swap(first, next);
        pairs.add({std::move(*first), std::move(*next)});
        if (!pairs.clean().empty() && is_known(pairs)) return pairs;
    }
}

}  // namespace ptk
