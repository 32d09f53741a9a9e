// The settings that decide a lane's speed and need no llama API: those of the build, of the machine and of its graphs.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

void set_number(pertoken_lane lane, const char* setting, int64_t value);

/// States each group of a lane's settings once, since the table that holds them only grows.
class LaneSettings {
public:
    /// Its cache types, its weights' type, flash attention and the layers offloaded. Give it a model's whole graph.
    void on_graph(pertoken_lane lane, std::span<const Tensor* const> nodes);
    /// The build and the usable CPUs. Call it after a graph has run, when the CPU back end and its threads are there.
    /// Returns whether it stated them now.
    bool on_graph_end(pertoken_lane lane);
    /// Work has been queued on this back end.
    void on_device(pertoken_lane lane, std::string_view backend);

private:
    bool has_graph_ = false;
    bool has_build_ = false;
    bool has_device_ = false;
};

/// Tells the settings of the calling thread's lane that it has queued a graph on this device back end.
void note_device(std::string_view backend);

/// Ollama has a queue of its own, in a process that runs no model.
bool is_run_by_ollama();

}  // namespace ptk::ggml
