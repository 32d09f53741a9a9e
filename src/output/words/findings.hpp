// Findings and slow steps as sentences, for every output. The text is raw: each output escapes it in its own way.
#pragma once

#include <string>
#include <string_view>

#include "analysis/report/report.hpp"

namespace ptk {

/// "too many syncs".
std::string_view title_of(const Finding& finding);
/// The figures that it rests on.
std::string evidence_of(const Finding& finding, const PhaseReport& phase);
/// "if all of it went, 81.2 tokens/s (+35%)". It says what the gain assumes.
std::string gain_of(const Finding& finding);

/// "88.0% working, 10.1% waiting for each other, 1.9% waiting for a CPU". "" if that is not known.
std::string workers_text(const WorkerTimes& workers);
/// What filled the time between steps, for each step: "schedule 3.00 ms". It is printable.
std::string between_text(const Catalog& catalog, const PhaseReport& report);

/// "bound by op, 91.1% of the time; MUL_MAT alone is 70.0%".
std::string verdict_text(const Catalog& catalog, const PhaseReport& report);
/// How near the ops came to the memory's bandwidth. "" if that is not known.
std::string limit_of(const PhaseReport& report);
std::string overhead_text(const Overhead& overhead);

/// For a verdict that is inconclusive or has no findings: why it cannot tell, or that there is nothing to fix. Else "".
std::string conclusion_of(const PhaseReport& phase);

/// "+12.1 ms in host: save session".
std::string reason_of(const SlowStep& step);
std::string trend_text(const Trend& trend);

/// "at least" or "at most", if a phase's tokens and rate are only a bound.
std::string bound_text(Phase phase, const PhaseReport& report);

}  // namespace ptk
