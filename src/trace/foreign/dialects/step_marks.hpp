// The names that engines give their steps.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/vocabulary.hpp"

namespace ptk::foreign {

struct StepMark {
    enum class Family : uint8_t { pytorch, onnx_runtime, vllm, sglang, jax, nvtx };

    Family family{};
    Phase phase = Phase::other;
    uint32_t input_tokens = 0;
    /// One for each generating request. No mark tells whether a prompt ended, or how many drafts were accepted.
    uint32_t output_tokens = 0;
    Role role = Role::main;
    /// It checks drafts, so it may have made more tokens than `output_tokens`.
    bool verifies = false;

    bool operator==(const StepMark&) const = default;
};

/// Nothing if `name` is not that of a step.
std::optional<StepMark> parse_step_mark(std::string_view name);

}  // namespace ptk::foreign
