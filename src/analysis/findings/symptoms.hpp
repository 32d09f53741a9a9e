// Which line, op or stretch between steps is slow.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

/// Adds its findings, however small, and what it checked. No two of them claim the same time. It leaves out those that
/// a cause in `verdict` explains.
void check_symptoms(const Evidence& evidence, Verdict& verdict);

}  // namespace ptk
