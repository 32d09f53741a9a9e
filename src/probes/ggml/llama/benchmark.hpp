// Tells what llama-bench measures from what it only prepares. Pure logic.
//
// For each test it makes a context, clears it and warms up. Each repetition clears it again, fills it to the depth
// that was asked for or restores that, and then runs the prompt, the generation or both. It sets the thread count
// before each of those parts, and never makes a sampler. That pattern identifies it under any name.
#pragma once

#include <cstdint>
#include <span>

#include "core/vocabulary.hpp"

namespace ptk::ggml {

/// Filling the context looks just like a prompt until it is over, so these are taken from the command line.
struct BenchmarkSizes {
    uint32_t depth = 0;
    uint32_t prompt = 0;
};

/// Those of the test with this index, in the order in which llama-bench runs them.
BenchmarkSizes sizes_of_test(std::span<const char* const> arguments, uint64_t index);

class BenchmarkTest {
public:
    void on_clear();
    /// True if this shows the context to be a test's, which then needs its sizes.
    bool on_threads_set();
    void set_sizes(BenchmarkSizes sizes) { sizes_ = sizes; }
    void on_restore() { has_depth_ = true; }

    bool is_running() const { return is_running_; }
    /// For each batch, in order. A part that does not begin as its sizes say is judged by its first batch alone.
    Phase phase_of(uint32_t tokens, uint32_t batch_size);

private:
    bool is_running_ = false;
    BenchmarkSizes sizes_;
    uint32_t clears_ = 0;
    // Of the repetition.
    bool has_depth_ = false;
    bool has_measured_ = false;
    bool starts_part_ = false;
    Phase phase_ = Phase::other;
};

}  // namespace ptk::ggml
