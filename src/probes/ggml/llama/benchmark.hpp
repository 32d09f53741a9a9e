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

struct BenchmarkSizes {
    uint32_t batch;
    uint32_t context;
    /// Filling the context looks just like a prompt until it is over, so the depths are taken from the command line.
    std::span<const char* const> arguments;
};

class BenchmarkTest {
public:
    void on_clear();
    void on_threads_set();
    void on_restore() { has_depth_ = true; }

    bool is_running() const { return is_running_; }
    /// For each batch, in order.
    Phase phase_of(uint32_t tokens, const BenchmarkSizes& sizes);

private:
    uint32_t warm_up_prompt() const;
    bool begins_depth(uint32_t tokens, const BenchmarkSizes& sizes) const;

    bool is_running_ = false;
    uint32_t clears_ = 0;
    uint32_t warm_up_parts_ = 0;
    uint32_t first_warm_up_tokens_ = 0;
    // Of the repetition.
    bool has_depth_ = false;
    bool has_measured_ = false;
    bool starts_part_ = false;
    Phase phase_ = Phase::other;
};

}  // namespace ptk::ggml
