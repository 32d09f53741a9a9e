// What a comparison keeps of one run: its settings, and the figures of its main lane.
#pragma once

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>

#include "analysis/diff/batches.hpp"
#include "analysis/diff/intervals.hpp"

namespace ptk {

/// What a figure is a figure of.
struct Measure {
    enum class Kind : uint8_t {
        time,   ///< per token, with draft passes and the time between steps
        step,   ///< "mean", "p50" or "p99"
        line,   ///< per timed step
        count,  ///< per token
        op,     ///< per timed step
    };

    Kind kind = Kind::time;
    std::string name;
    std::string device;  ///< an op's

    bool is_duration() const { return kind != Kind::count || name.ends_with("_ns"); }
    auto operator<=>(const Measure&) const = default;
};

struct PhaseFigures {
    uint64_t steps = 0;
    /// If there are none, what is otherwise per token is per step.
    uint64_t tokens = 0;
    /// What was not measured is absent.
    std::map<Measure, Figure> figures;
};

struct RunFigures {
    std::string name;
    /// Unix time of its first step.
    int64_t start_ns = no_time;
    /// The model, the lane's settings and the facts about the machine.
    std::map<std::string, std::string> settings;
    /// Of a run of several ranks, the one that these figures are of.
    std::optional<uint32_t> rank;
    /// Only those that occurred.
    std::map<std::string, uint64_t> losses;
    std::array<PhaseFigures, phase_count> phases;
};

/// Throws Error if the report has no steps.
RunFigures figures_of(std::string name, const Report& report, const StepBatches& batches, Grouping grouping);

}  // namespace ptk
