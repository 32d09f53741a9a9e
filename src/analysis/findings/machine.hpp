// Whether the engine got the machine: its threads against its CPUs, and who else wanted those.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

/// A fact of a machine that also has efficiency cores.
inline constexpr const char* performance_cores_fact = "performance_cores";

/// Adds its findings, however small, and what it checked.
void check_machine(const Evidence& evidence, Verdict& verdict);

/// The share of the phase's time that its threads had no CPU.
double share_without_cpu(const PhaseReport& phase);

}  // namespace ptk
