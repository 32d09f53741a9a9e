#include "ggml/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cstdio>

#include "common/program.hpp"
#include "core/base/text.hpp"
#include "core/platform/cpus.hpp"
#include "core/platform/platform.hpp"
#include "ggml/engine.hpp"
#include "ggml/graph/model_lanes.hpp"
#include "ggml/llama/lanes.hpp"
#include "ggml/nodes/node_facts.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

/// As ggml_cpu_has_NAME spells them.
constexpr auto vector_extensions = std::to_array<const char*>(
    {"sse3", "ssse3", "avx", "avx2", "fma", "f16c", "avx_vnni", "avx512", "avx512_vnni", "avx512_bf16", "amx_int8",
     "neon", "dotprod", "matmul_int8", "sve", "sme", "riscv_v", "vsx", "vxe"});

void set_text(pertoken_lane lane, const char* setting, Text& value) {
    if (!value.add('\0').failed()) pertoken_lane_set(lane, setting, value.view().data());
}

void name_build(pertoken_lane lane) {
    const std::string_view version = engine::text(engine::version());
    const std::string_view commit = engine::text(engine::commit());
    if (version.empty()) return;
    Text build;
    build.add("ggml-").add(version);
    if (!commit.empty() && commit != "unknown") build.add('-').add(commit);
    set_text(lane, "build", build);
}

void name_vector_instructions(pertoken_lane lane) {
    Text list;
    bool known = false;
    for (const char* extension : vector_extensions) {
        std::array<char, 48> symbol{};
        std::snprintf(symbol.data(), symbol.size(), "ggml_cpu_has_%s", extension);
        probe::Imported<int()> has{symbol.data()};
        known |= has.exists();
        if (has() != 0) list.add(list.view().empty() ? "" : "+").add(extension);
    }
    if (known) set_text(lane, "vector_instructions", list.add(list.view().empty() ? "none" : ""));
}

void name_usable_cpus(pertoken_lane lane) {
    const auto allowed = static_cast<unsigned>(platform::allowed_cpus("/proc/self").count());
    const double cores = allowed != 0 ? allowed : platform::usable_cores();
    const double quota = platform::cpu_quota("/proc/self").cpus;
    Text cpus;
    cpus.decimal(static_cast<uint64_t>(100 * (quota > 0 ? std::min(quota, cores) : cores)), 2);
    set_text(lane, "usable_cpus", cpus);
}

/// Which decides how advice is spelled.
void name_engine(pertoken_lane lane) {
    const std::string_view program = platform::program_name();
    const bool has_options = program.starts_with("llama") || probe::has_library("libllama-common");
    pertoken_lane_set(lane, "engine", is_run_by_ollama() ? "ollama" : has_options ? "llama.cpp" : "ggml");
}

void name_gpu(pertoken_lane lane) {
    for (size_t i = 0, count = engine::device_count(); i < count; ++i) {
        Device* device = engine::device_at(i);
        if (engine::device_type(device) != device_type_gpu) continue;
        return pertoken_lane_set(lane, "gpu", engine::device_name(device));
    }
}

bool is_offloaded(const Tensor& weight) {
    // Repacked weights are in no host buffer either, but their buffer's name begins with CPU.
    const std::string_view name = engine::text(engine::buffer_name(weight.buffer));
    return !engine::buffer_is_host(weight.buffer) && !name.empty() && !name.starts_with("CPU") && name != "AMX";
}

}  // namespace

void set_number(pertoken_lane lane, const char* setting, int64_t value) {
    Text text;
    if (value >= 0) set_text(lane, setting, text.integer(static_cast<uint64_t>(value)));
}

void LaneSettings::on_graph(pertoken_lane lane, std::span<const Tensor* const> nodes) {
    if (has_graph_) return;
    std::bitset<1024> layers;
    std::bitset<1024> offloaded;
    // A layer stores its keys and then its values.
    std::array<const Tensor*, 2> caches{};
    const Tensor* largest = nullptr;
    bool flash_attention = false;
    for (const Tensor* node : nodes) {
        flash_attention |= is_flash_attention(*node);
        const Tensor* cache = cache_written_by(*node);
        if (cache != nullptr && cache != caches[0] && caches[1] == nullptr) caches[caches[0] != nullptr] = cache;
        const Tensor* weight = weight_of(*node);
        const int32_t layer = weight != nullptr && weight->buffer != nullptr ? layer_in_name(weight->name()) : -1;
        if (layer < 0 || static_cast<size_t>(layer) >= layers.size()) continue;
        if (largest == nullptr || weight->elements() > largest->elements()) largest = weight;
        layers[static_cast<size_t>(layer)] = true;
        if (is_offloaded(*weight)) offloaded[static_cast<size_t>(layer)] = true;
    }
    // Shifting the cache is a graph too, and has no weights.
    if (largest == nullptr) return;
    has_graph_ = true;
    pertoken_lane_set(lane, "weight_type", engine::type_name(largest->type));
    if (caches[0] != nullptr) pertoken_lane_set(lane, "cache_type", engine::type_name(caches[0]->type));
    if (caches[1] != nullptr) pertoken_lane_set(lane, "cache_type_v", engine::type_name(caches[1]->type));
    pertoken_lane_set(lane, "flash_attention", flash_attention ? "on" : "off");
    set_number(lane, "layers", static_cast<int64_t>(layers.count()));
    set_number(lane, "layers_offloaded", static_cast<int64_t>(offloaded.count()));
}

bool LaneSettings::on_graph_end(pertoken_lane lane) {
    if (has_build_) return false;
    has_build_ = true;
    name_build(lane);
    name_vector_instructions(lane);
    name_usable_cpus(lane);
    name_engine(lane);
    // The list of devices is made on first use, and a model that is in layers has used it.
    if (has_graph_ && probe::has_library("libllama")) name_gpu(lane);
    return true;
}

void LaneSettings::on_device(pertoken_lane lane, std::string_view backend) {
    if (has_device_) return;
    has_device_ = true;
    Text name;
    set_text(lane, "device", name.add(backend));
}

void note_device(std::string_view backend) {
    thread_state.graph_on_device = true;
    if (LlamaLane* lane = CallScope::inside(Call::decode) ? thread_state.lane : nullptr) {
        lane->settings.on_device(lane->lane, backend);
    } else if (ModelLane* model = thread_state.model_lane) {
        model->settings.on_device(model->lane, backend);
    }
}

bool is_run_by_ollama() {
    // 0 until it is known, and then 1 more than the answer.
    static constinit uint8_t known = 0;
    if (load_relaxed(known) != 0) return load_relaxed(known) == 2;
    std::array<char, 48> path{};
    std::array<char, 32> parent{};
    std::snprintf(path.data(), path.size(), "/proc/%d/comm", getppid());
    const std::string_view program = platform::program_name();
    // From 0.30 on, it starts llama-server itself.
    const bool is_ollama = program == "ollama" ||
                           (program == "llama-server" && platform::read_small_file(path.data(), parent) == "ollama\n");
    store_relaxed(known, static_cast<uint8_t>(1 + is_ollama));
    return is_ollama;
}

}  // namespace ptk::ggml
