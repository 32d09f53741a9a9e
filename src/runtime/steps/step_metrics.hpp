// Steps, tokens and step times as metrics, by lane and phase. They are exact whatever happens to the rings.
//
//   pertoken_steps, pertoken_input_tokens, pertoken_output_tokens   counters, raised when a step pauses or ends
//   pertoken_step_duration_ns                                       a histogram, from a step's begin to its end
// Tokens that a correction takes back are withheld from later ones, so that the counters never fall.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>

#include "runtime/steps/steps.hpp"

namespace ptk::runtime {

/// Registers the series of a lane and phase on first use. Call it without the step lock.
void prepare_step_metrics(uint32_t lane, Phase phase);

/// These are called under the step lock, by a thread whose slots are ready.
void publish_step(Thread& self, StepEntry& entry);
void publish_tokens(Thread& self, StepEntry& entry);

/// Call it without the step lock.
void publish_duration(uint32_t lane, Phase phase, Ticks begin, Ticks end);

/// In a forked child.
void forget_step_metrics();

}  // namespace ptk::runtime
