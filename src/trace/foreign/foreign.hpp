// Traces of other tools: torch.profiler, ONNX Runtime, and whatever else writes Chrome's JSON.
//
//   text_stream -> chrome_json -> collector -> Timeline -> step_index, launches, attribution -> delivery -> Sink
#pragma once

#include <string>

#include "trace/file.hpp"
#include "trace/model.hpp"
#include "trace/progress.hpp"

namespace ptk {

/// Whether the file begins like JSON or gzip data. It consumes nothing.
bool looks_foreign(File& file);

/// `step_on` names the spans that are steps, in place of the engines' own marks, unless it is empty.
void read_foreign(File& file, const std::string& step_on, Sink& sink, const OnProgress& on_progress = {});

}  // namespace ptk
