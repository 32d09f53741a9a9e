// Steps for graphs that run outside any decode that the probe knows. A language model's go to its lane
// (model_lanes.hpp). Any other, such as whisper.cpp's, is a step of the phase `other`.
#pragma once

#include "ggml/engine_abi.hpp"

namespace ptk::ggml {

/// Call as the outermost evaluation or split begins. Returns whether it is in such a step, which it is unless a decode
/// is running or the program marks steps of its own.
bool begin_graph_step(Graph* graph);

/// Call when such a graph's launch returns, and after each wait.
void pause_graph_step();

/// Ends the step of a graph that is no language model's, where it last paused.
void end_graph_step();

}  // namespace ptk::ggml
