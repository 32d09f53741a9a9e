#include "trace/foreign/dialects/step_marks.hpp"

#include <charconv>

namespace ptk::foreign {
namespace {

using Family = StepMark::Family;

/// The number that directly follows the first `key` in `text`.
std::optional<uint32_t> number_after(std::string_view text, std::string_view key) {
    const size_t at = text.find(key);
    if (at == std::string_view::npos) return std::nullopt;
    uint32_t number = 0;
    const auto result = std::from_chars(text.data() + at + key.size(), text.data() + text.size(), number);
    return result.ec == std::errc{} ? std::optional{number} : std::nullopt;
}

Phase phase_of(uint32_t prefilling, uint32_t generating) {
    if (prefilling > 0) return generating > 0 ? Phase::mixed : Phase::prefill;
    return generating > 0 ? Phase::decode : Phase::other;
}

/// The tokens in the first `(12)` or `(sq12sk...)` after `key`.
uint32_t vllm_tokens(std::string_view name, std::string_view key) {
    const std::string_view group = name.substr(name.find(key));
    return number_after(group, "(sq").value_or(number_after(group, "(").value_or(0));
}

/// `execute_context_2(6144)_generation_3(3)`, `execute_3_context_0(sq0sk0...)_generation_3(sq3sk90...)`, or the older
/// `execute_new_2_cached_3`, which counts no tokens.
std::optional<StepMark> parse_vllm(std::string_view name) {
    constexpr std::string_view context = "_context_", generation = "_generation_";
    if (const auto old = number_after(name, "_cached_"), fresh = number_after(name, "execute_new_"); old && fresh) {
        return StepMark{Family::vllm, phase_of(*fresh, *old), *old, *old};
    }
    const auto prefilling = number_after(name, context), generating = number_after(name, generation);
    if (!prefilling || !generating) return std::nullopt;
    const uint32_t checked = vllm_tokens(name, generation);
    return StepMark{Family::vllm,
                    phase_of(*prefilling, *generating),
                    vllm_tokens(name, context) + checked,
                    *generating,
                    Role::main,
                    checked > *generating};
}

/// `step[DECODE bs=64]` or `step[EXTEND bs=2 toks=900]`. Detailed ones add the tokens (`c_sq`, `g_sq`) and the requests
/// (`c`, `g`) of prompts and of generation.
std::optional<StepMark> parse_sglang(std::string_view name) {
    const auto requests = number_after(name, " bs=");
    if (!requests) return std::nullopt;
    const uint32_t detailed = number_after(name, " c_sq=").value_or(0) + number_after(name, " g_sq=").value_or(0);
    const uint32_t tokens = number_after(name, " toks=").value_or(detailed);
    const std::string_view mode = name.substr(0, name.find(' ')).substr(name.find('[') + 1);
    if (mode == "DECODE" || mode.ends_with("VERIFY") || mode.starts_with("DRAFT")) {
        const Role role = mode.starts_with("DRAFT") ? Role::draft : Role::main;
        return StepMark{Family::sglang, Phase::decode, tokens > 0 ? tokens : *requests,
                        *requests,      role,          mode.ends_with("VERIFY")};
    }
    if (mode == "EXTEND" || mode == "SPLIT_PREFILL") return StepMark{Family::sglang, Phase::prefill, tokens};
    if (mode == "MIXED") return StepMark{Family::sglang, Phase::mixed, tokens, number_after(name, " g=").value_or(0)};
    return StepMark{Family::sglang};
}

}  // namespace

std::optional<StepMark> parse_step_mark(std::string_view name) {
    if (name.starts_with("ProfilerStep#")) return StepMark{Family::pytorch};
    if (name == "model_run") return StepMark{Family::onnx_runtime};
    if (name.starts_with("execute_")) return parse_vllm(name);
    if (name.starts_with("step[")) return parse_sglang(name);
    return std::nullopt;
}

}  // namespace ptk::foreign
