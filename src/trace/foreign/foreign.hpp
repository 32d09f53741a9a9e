// Traces of other tools: torch.profiler, ONNX Runtime, and whatever else writes Chrome's JSON.
//
//   json/ reads the events, dialects/ says what they mean, timeline/ orders them, and steps/ hands them to a Sink.
#pragma once

#include <string>

#include "trace/input_stream.hpp"
#include "trace/model.hpp"
#include "trace/progress.hpp"

namespace ptk {

/// Whether the file begins like JSON. It consumes nothing.
bool looks_foreign(InputStream& file);

/// `step_on` names the spans that are steps, in place of the engines' own marks, unless it is empty.
void read_foreign(InputStream& file, const std::string& step_on, Sink& sink, const OnProgress& on_progress = {});

}  // namespace ptk
