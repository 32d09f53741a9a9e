// Findings about a process that only the system has seen, which has no ledger.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

void check_from_outside(const Evidence& evidence, Verdict& verdict);

}  // namespace ptk
