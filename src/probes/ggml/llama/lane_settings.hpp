// The names that a lane is shown under: its model, its role and its settings.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ggml/llama/lanes.hpp"

namespace ptk::ggml {

struct ModelName {
    std::array<char, 256> text{};
    uint64_t hash = 0;
};

ModelName model_name_of(const Context* context);

/// Registers the lane at its first decode, and restates settings that have changed since.
void name_lane(LlamaLane& lane);
void name_role(const LlamaLane& lane);
void name_build(pertoken_lane lane);

/// Finds what only a graph shows, the cache's type and the layers offloaded, in the first that the calling thread's
/// lane evaluates.
void name_graph_settings(Graph* graph);

/// The calling thread has queued a graph on this device back end.
void note_device(std::string_view backend);

}  // namespace ptk::ggml
