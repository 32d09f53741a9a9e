#include "analysis/advice/settings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>
#include <utility>

namespace ptk {
namespace {

/// Of ggml, which is all that a running engine tells. Builds from before it had one count as 0.0.
using Version = std::pair<unsigned, unsigned>;

struct Spelling {
    EngineKind engine;
    Setting setting;
    /// With {} for the value.
    std::string_view words;
    Adjustment::Place place = Adjustment::Place::command;
    Version first{0, 0};
    Version last{UINT32_MAX, 0};
};

using enum EngineKind;
using enum Setting;
using enum Adjustment::Place;

// clang-format off
constexpr auto spellings = std::to_array<Spelling>({
    {llama_cpp,   threads,             "-t {}"},
    {llama_cpp,   batch_threads,       "-tb {}"},
    {llama_cpp,   micro_batch,         "-b 2048 -ub {}"},
    {llama_cpp,   flash_attention_on,  "-fa",                    command, {0, 0}, {0, 8}},
    {llama_cpp,   flash_attention_on,  "-fa on",                 command, {0, 9}},
    {llama_cpp,   flash_attention_off, "-fa off",                command, {0, 9}},
    {llama_cpp,   full_cache,          "-ctk f16 -ctv f16"},
    {llama_cpp,   small_cache,         "-ctk q8_0 -ctv q8_0"},
    {llama_cpp,   gpu_layers,          "-ngl {}"},
    {llama_cpp,   locked_model,        "--mlock",                command, {0, 0}, {0, 12}},
    {llama_cpp,   locked_model,        "--load-mode mmap+mlock", command, {0, 26}},
    {llama_cpp,   plain_sampling,      "--sampling-seq kpmt --top-k 40 --mirostat 0"},
    {llama_cpp,   slots,               "-np {} -kvu"},
    {llama_cpp,   reuse_prompts,       "--cache-reuse 32"},
    {llama_cpp,   prompt_chunks,       "-b {}"},
    {llama_cpp,   larger_cache,        "-c {}"},

    {llama_bench, threads,             "-t {}"},
    {llama_bench, batch_threads,       "-t {}"},
    {llama_bench, micro_batch,         "-b 2048 -ub {}"},
    {llama_bench, flash_attention_on,  "-fa 1"},
    {llama_bench, flash_attention_off, "-fa 0"},
    {llama_bench, full_cache,          "-ctk f16 -ctv f16"},
    {llama_bench, small_cache,         "-ctk q8_0 -ctv q8_0"},
    {llama_bench, gpu_layers,          "-ngl {}"},
    {llama_bench, locked_model,        "--load-mode mmap+mlock", command, {0, 26}},

    {ollama,      threads,             "num_thread={}",             request},
    {ollama,      batch_threads,       "num_thread={}",             request},
    {ollama,      micro_batch,         "num_batch={}",              request},
    {ollama,      flash_attention_on,  "OLLAMA_FLASH_ATTENTION=1",  environment},
    {ollama,      flash_attention_off, "OLLAMA_FLASH_ATTENTION=0",  environment},
    {ollama,      full_cache,          "OLLAMA_KV_CACHE_TYPE=f16",  environment},
    {ollama,      small_cache,         "OLLAMA_KV_CACHE_TYPE=q8_0", environment},
    {ollama,      gpu_layers,          "num_gpu={}",                request},
    {ollama,      plain_sampling,      "top_k=40 typical_p=1",      request},
    {ollama,      slots,               "OLLAMA_NUM_PARALLEL={}",    environment},
    {ollama,      prompt_chunks,       "num_batch={}",              request},
    {ollama,      larger_cache,        "num_ctx={}",                request},

    {vllm,        slots,               "--max-num-seqs {}"},
    {vllm,        reuse_prompts,       "--enable-prefix-caching"},
    {vllm,        prompt_chunks,       "--max-num-batched-tokens {}"},

    {transformers, threads,            "OMP_NUM_THREADS={}",        environment},
    {transformers, batch_threads,      "OMP_NUM_THREADS={}",        environment},
});
// clang-format on

Effect effect_of(Setting setting) {
    if (setting == larger_cache) return Effect::none;
    if (setting == small_cache || setting == plain_sampling) return Effect::lossy;
    return setting == threads || setting == batch_threads || setting == locked_model ? Effect::none : Effect::rounding;
}

Version version_of(const Lane& lane) {
    constexpr std::string_view prefix = "ggml-";
    const std::string_view build = text_setting(lane, "build");
    Version version{0, 0};
    if (!build.starts_with(prefix)) return version;
    const char* const end = build.data() + build.size();
    const char* const dot = std::from_chars(build.data() + prefix.size(), end, version.first).ptr;
    if (dot != end) std::from_chars(dot + 1, end, version.second);
    return version;
}

}  // namespace

std::string_view text_setting(const Lane& lane, const std::string& name) {
    const auto setting = lane.settings.find(name);
    return setting != lane.settings.end() ? std::string_view{setting->second} : "";
}

std::optional<unsigned> number_setting(const Lane& lane, const std::string& name) {
    const std::string_view text = text_setting(lane, name);
    unsigned number = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    return parsed.ec == std::errc{} && parsed.ptr == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

EngineKind engine_of(const Catalog& catalog, const Summary& summary, const Lane& lane) {
    std::string_view name = text_setting(lane, "engine");
    // Older recordings do not name the engine, but only the ggml probe states a micro-batch.
    if (name.empty() && lane.settings.contains("micro_batch")) name = catalog.processes[lane.process].program;
    if (name == "llama-bench") return llama_bench;
    if (name == "ollama") return ollama;
    if (name == "transformers") return transformers;
    if (name == "mlx") return mlx;
    if (name == "vllm") return vllm;
    if (name == "llama.cpp" || name.starts_with("llama-")) return llama_cpp;
    const bool is_ggml = name == "ggml" || lane.settings.contains("micro_batch");
    return is_ggml || summary.facts.contains("source") ? other : instrumented;
}

std::optional<Adjustment> change_for(EngineKind engine, const Lane& lane, Setting setting, unsigned value) {
    const Version version = version_of(lane);
    for (const Spelling& row : spellings) {
        if (row.engine != engine || row.setting != setting || version < row.first || version > row.last) continue;
        Adjustment change{setting, row.place, {}, effect_of(setting), value};
        std::istringstream words{fmt::format(fmt::runtime(row.words), value)};
        for (std::string word; words >> word;) change.words.push_back(word);
        return change;
    }
    return std::nullopt;
}

}  // namespace ptk
