// Steps for graphs that run outside any decode that the probe knows: whisper.cpp's, or a future llama.cpp's.
#pragma once

namespace ptk::ggml {

/// Call as the outermost evaluation or split begins. Returns whether it became a step, which it does unless a decode
/// is running or the program marks steps of its own.
bool begin_graph_step();

/// Call when such a graph's launch returns, and after each wait. The step ends then, unless a device still has its
/// work.
void pause_graph_step();

/// Ends it where it last paused.
void end_graph_step();

}  // namespace ptk::ggml
