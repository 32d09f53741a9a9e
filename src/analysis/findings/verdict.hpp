// What bounds a phase, what to fix in it, and what that would gain.
#pragma once

#include "analysis/findings/evidence.hpp"

namespace ptk {

/// Whether so many of an input's events were lost that its ledgers cannot be trusted.
bool is_lossy(const Summary& summary, uint64_t events);

/// It asks in order: is the measurement sound, did the engine get the machine, is it built and set up for the work, and
/// only then, which line or op is slow.
Verdict judge(const Evidence& evidence, bool lossy);

}  // namespace ptk
