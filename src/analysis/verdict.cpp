#include "analysis/verdict.hpp"

#include <algorithm>

namespace ptk {

Verdict judge(const PhaseReport& phase) {
    if (phase.timed_wall_ns == 0) return {};
    const auto largest =
        static_cast<Line>(std::max_element(phase.lines.begin(), phase.lines.end()) - phase.lines.begin());
    // Ops that nothing timed are somewhere in these two.
    if (!phase.measured(Line::op) && (largest == Line::host || largest == Line::sync)) return {};
    return {largest};
}

}  // namespace ptk
