// The table of open and recent steps, and how counts reach them.
#pragma once

#include <array>
#include <cstdint>

#include "core/ticks.hpp"
#include "core/vocabulary.hpp"

namespace ptk::runtime {

struct Thread;

/// The most steps that can be open, and about how many later steps an ended one is remembered for.
inline constexpr uint32_t max_steps = 512;
inline constexpr uint32_t max_lanes = 4096;

struct StepEntry {
    uint64_t id;
    uint64_t interrupted;  ///< the step that the beginning thread worked for, and goes back to
    Ticks begin;
    uint32_t lane;
    uint32_t input_tokens;
    uint32_t output_tokens;
    Phase phase;
    bool timed;
    bool open;
    std::array<uint64_t, max_counts> counts;
};

/// Whether ops are timed in the step that `thread` (which may be null) works for. It takes no lock.
bool times_ops(const Thread* thread);

/// For a thread that ends.
void leave_steps(Thread& thread);

/// In a forked child.
void forget_steps();

}  // namespace ptk::runtime
