// What the findings about one phase are made from.
#pragma once

#include <span>

#include "analysis/report/report.hpp"

namespace ptk {

struct Evidence {
    const Catalog& catalog;
    const Summary& summary;
    const Lane& lane;
    EngineKind engine;
    Phase phase;
    /// Complete but for its verdict.
    const PhaseReport& report;
    std::span<const StepRecord* const> steps;

    /// The phase's elapsed time, as if only its timed steps had run.
    double timed_elapsed_ns() const {
        return static_cast<double>(prorated(report.elapsed_ns(), report.timed_wall_ns, report.wall_ns));
    }
    /// What taking `ns` off the timed steps would do to the rate.
    double speedup_without(double ns) const {
        constexpr double most = 1000;
        return timed_elapsed_ns() / std::max(timed_elapsed_ns() - ns, timed_elapsed_ns() / most);
    }
    /// A finding by which `ns` of the timed steps would run `likely` times as fast, and surely within `range`.
    Finding quicker(FindingKind kind, double ns, double likely, Range range) const {
        const auto saved_ns = [ns](double factor) { return ns - ns / std::max(factor, 1.0); };
        return {.kind = kind,
                .line = Line::op,
                .recoverable_ns = std::llround(saved_ns(std::min(std::max(likely, range.low), range.high))),
                .range = Range{speedup_without(saved_ns(std::min(range.low, range.high))),
                               speedup_without(saved_ns(range.high))},
                .estimated = true};
    }
    std::optional<Adjustment> change(Setting setting, unsigned value = 0) const {
        return change_for(engine, lane, setting, value);
    }
};

}  // namespace ptk
