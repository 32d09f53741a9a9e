#include "ggml/llama/lane_settings.hpp"

#include <bitset>
#include <cstdio>

#include "core/base/hash.hpp"
#include "ggml/engine.hpp"
#include "ggml/graph/node_facts.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

void set_number(pertoken_lane lane, const char* setting, long long value) {
    std::array<char, 24> text{};
    std::snprintf(text.data(), text.size(), "%lld", value);
    pertoken_lane_set(lane, setting, text.data());
}

}  // namespace

ModelName model_name_of(const Context* context) {
    ModelName name;
    if (const Model* model = engine::model_of(context)) {
        if (engine::metadata(model, "general.name", name.text.data(), name.text.size()) <= 0) {
            engine::model_description(model, name.text.data(), name.text.size());
        }
    }
    name.hash = hash_text(0, name.text.data());
    return name;
}

void name_build(pertoken_lane lane) {
    if (!engine::version.exists() || !engine::commit.exists()) return;
    std::array<char, 96> text{};
    std::snprintf(text.data(), text.size(), "ggml-%s-%s", engine::version(), engine::commit());
    pertoken_lane_set(lane, "build", text.data());
}

void name_lane(LlamaLane& lane) {
    if (!lane.described) {
        lane.described = true;
        // A lane that has been used before keeps its settings, or a context for each request would fill the table.
        lane.graph_described = lane.lane.id != 0;
        if (lane.graph_described) {
            lane.threads = engine::thread_count(lane.context);
            return;
        }
        lane.lane = pertoken_lane_create(model_name_of(lane.context).text.data(), PERTOKEN_ROLE_MAIN);
        name_build(lane.lane);
        set_number(lane.lane, "context", engine::context_size(lane.context));
        if (uses_samplers()) pertoken_private_declare_measured(bit_of(Line::sample), 0);
    }
    if (const int32_t threads = engine::thread_count(lane.context); threads != lane.threads) {
        lane.threads = threads;
        set_number(lane.lane, "threads", threads);
        const int32_t batch_threads = engine::batch_thread_count(lane.context);
        if (batch_threads != threads) set_number(lane.lane, "batch_threads", batch_threads);
    }
}

void name_role(const LlamaLane& lane) {
    if (lane.context == nullptr) return;
    pertoken_private_lane_restate(lane.lane, model_name_of(lane.context).text.data(), lane.role);
}

void name_graph_settings(Graph* graph) {
    LlamaLane* lane = CallScope::inside(Call::decode) ? thread_state.lane : nullptr;
    if (lane == nullptr || lane->graph_described) return;
    lane->graph_described = true;
    std::bitset<1024> offloaded;
    const Tensor* cache = nullptr;
    const Tensor* largest = nullptr;
    for (const Tensor* node : std::span{engine::nodes(graph), static_cast<size_t>(engine::node_count(graph))}) {
        if (cache == nullptr && node->view_source != nullptr && node->view_source->name().starts_with("cache_k")) {
            cache = node->view_source;
        }
        const Tensor* weight = weight_of(*node);
        const int32_t layer = weight != nullptr && weight->buffer != nullptr ? layer_in_name(weight->name()) : -1;
        if (layer < 0 || static_cast<size_t>(layer) >= offloaded.size()) continue;
        if (largest == nullptr || weight->elements() > largest->elements()) largest = weight;
        // Repacked weights are in no host buffer either, but their buffer's name begins with CPU.
        const char* buffer = engine::buffer_name(weight->buffer);
        const std::string_view name = buffer != nullptr ? buffer : "CPU";
        if (!engine::buffer_is_host(weight->buffer) && !name.starts_with("CPU") && name != "AMX") {
            offloaded[static_cast<size_t>(layer)] = true;
        }
    }
    if (largest != nullptr) pertoken_lane_set(lane->lane, "weight_type", engine::type_name(largest->type));
    if (cache != nullptr) pertoken_lane_set(lane->lane, "cache_type", engine::type_name(cache->type));
    set_number(lane->lane, "layers_offloaded", static_cast<long long>(offloaded.count()));
}

void note_device(std::string_view backend) {
    LlamaLane* lane = CallScope::inside(Call::decode) ? thread_state.lane : nullptr;
    if (lane == nullptr || lane->device_described) return;
    lane->device_described = true;
    std::array<char, 64> name{};
    std::snprintf(name.data(), name.size(), "%.*s", static_cast<int>(backend.size()), backend.data());
    pertoken_lane_set(lane->lane, "device", name.data());
}

}  // namespace ptk::ggml
