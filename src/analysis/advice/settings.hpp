// What an engine's settings are called, in which versions, and whether they change its output.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

/// The user of any but the first cannot change its code, though that of the last three can change what calls it.
enum class EngineKind : uint8_t { instrumented, other, llama_cpp, llama_bench, ollama, transformers, mlx, vllm };

EngineKind engine_of(const Catalog& catalog, const Summary& summary, const Lane& lane);

/// The lane's setting as a number. Nothing if it has none, or it is no number.
std::optional<unsigned> number_setting(const Lane& lane, const std::string& name);
/// "" if it has none.
std::string_view text_setting(const Lane& lane, const std::string& name);

enum class Setting : uint8_t {
    threads,
    batch_threads,
    micro_batch,
    flash_attention_on,
    flash_attention_off,
    full_cache,
    small_cache,
    gpu_layers,
    locked_model,
    plain_sampling,
    slots,
    reuse_prompts,
    prompt_chunks,
    larger_cache,
};

/// What a setting does to the generated text.
enum class Effect : uint8_t { none, rounding, lossy };
inline constexpr std::array<std::string_view, 3> effect_names{"none", "rounding", "lossy"};
constexpr std::string_view name_of(Effect effect) { return effect_names[index_of(effect)]; }

/// A setting with its value, in one engine's words.
struct Adjustment {
    enum class Place : uint8_t { command, request, environment };

    Setting setting{};
    Place place{};
    std::vector<std::string> words;
    Effect effect{};
    unsigned value = 0;
};

/// Nothing where that version of the engine is not known to have the setting.
std::optional<Adjustment> change_for(EngineKind engine, const Lane& lane, Setting setting, unsigned value = 0);

}  // namespace ptk
