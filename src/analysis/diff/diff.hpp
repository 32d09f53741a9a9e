// The result of comparing two sets of runs: what every form of `pertoken diff` shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/sides.hpp"

namespace ptk {

/// Fewer pairs than this cannot tell a regression from the noise between runs.
inline constexpr size_t enough_pairs = 5;

struct SettingChange {
    std::string name;
    /// The values among a side's runs. An empty one stands for runs that do not state it.
    std::vector<std::string> before;
    std::vector<std::string> after;
};

struct Change {
    Measure measure;
    /// Means over a side's runs. Nothing where it was not measured.
    std::optional<double> before;
    std::optional<double> after;
    /// Of after less before. Nothing where a side is missing, there is too little to tell, or it is `exact`.
    std::optional<Estimate> interval;
    /// A count on which the runs of each side agree.
    bool exact = false;

    double difference() const { return before && after ? *after - *before : 0; }
    /// The difference as a share of `before`. Nothing if that is zero or a side is missing.
    std::optional<double> share() const;
    /// Whether it is more than noise.
    bool significant() const;
};

struct PhaseDiff {
    Phase phase = Phase::other;
    /// False if there were no tokens, which makes the time and the counts per step.
    bool per_token = true;
    /// In the order of their kinds. The first is the time; lines are in the ledger's order; ops by how far they moved.
    std::vector<Change> changes;
};

struct GateResult {
    Phase phase = Phase::decode;
    Change change;
    double limit = 0;  ///< a share
    enum class Rule : uint8_t {
        pairs,     ///< it fails if `needed` of the pairs are over the limit
        interval,  ///< it fails if the whole interval is
        value,     ///< it fails if the change is
    } rule = Rule::value;
    size_t pairs_over = 0;
    size_t needed = 0;
    bool failed = false;
    /// It did not fail, but the runs do not rule out a regression either.
    bool undecided = false;
    /// Whether the gate named no phase, and this is not the one that matters most.
    bool is_further_phase = false;
};

struct Diff {
    Sides sides;
    std::vector<SettingChange> settings;
    /// Those that every run has, decode first.
    std::vector<PhaseDiff> phases;
    std::vector<GateResult> gates;
    /// Each a sentence or two.
    std::vector<std::string> warnings;

    bool failed() const;
    bool undecided() const;
};

/// The phases, from the one that matters most.
inline constexpr std::array phases_by_weight{Phase::decode, Phase::mixed, Phase::prefill, Phase::other};

/// Everything but the gates. Throws Error if the runs have no phase in common.
Diff compare(Sides sides);
inline Diff compare(std::vector<RunFigures> before, std::vector<RunFigures> after) {
    return compare(pair_runs(std::move(before), std::move(after)));
}

}  // namespace ptk
