// The table of open and recent steps, and how counts reach them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/platform/ticks.hpp"
#include "core/segment/layout.hpp"
#include "core/vocabulary.hpp"
#include "runtime/process/locks.hpp"

namespace ptk::runtime {

struct Thread;

/// The most steps that can be open, which is one for each thread that can record. It is also about how many later steps
/// an ended one is remembered for.
inline constexpr uint32_t max_steps = max_threads;

struct StepEntry {
    uint64_t id;
    uint64_t interrupted;  ///< the step that the beginning thread worked for, and goes back to
    const Thread* beginner;
    Ticks begin;
    uint32_t lane;
    uint32_t input_tokens;
    uint32_t output_tokens;
    uint32_t published_input;  ///< the tokens that the step metrics have been told of
    uint32_t published_output;
    bool is_published;
    Phase phase;
    bool timed;
    std::array<uint64_t, max_counts> counts;
};

/// Whether ops are timed in the step that `thread` (which may be null) works for. It takes no lock.
bool times_ops(const Thread* thread);

/// Whether the calling thread began the open step that it works for.
bool began_own_step();

/// These take no lock.
bool step_is_open(uint64_t id);
uint32_t counts_in_use();

/// False if the step is not remembered.
bool read_step_counts(uint64_t id, std::span<uint64_t, max_counts> out);

/// For a thread that ends.
void leave_steps(const RegistryLock& registry, Thread& thread);

/// In a forked child.
void forget_steps();

}  // namespace ptk::runtime
