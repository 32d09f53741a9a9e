// Which line, op or stretch between steps is slow.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

/// Adds its findings, however small, and what it checked. No two of them claim the same time. It leaves out those that
/// a cause in `verdict` explains.
void check_symptoms(const Evidence& evidence, Verdict& verdict);

/// Whether a count alone proves the finding, however little time it took and however busy the machine was.
bool is_plain_mistake(const Evidence& evidence, const Finding& finding);

}  // namespace ptk
