// Takes what a reader yields on through the analysis and an output, and checks what must hold on the way.
#pragma once

#include <functional>
#include <string_view>

#include "fuzz/harness.hpp"
#include "trace/model.hpp"

namespace ptk {
class MetricSet;
}

namespace ptk::fuzz {

/// `source` may throw Error, which is how input is refused. Nothing else may escape from anything.
void consume(Choices choices, const std::function<void(Sink&)>& source);

/// Reads `bytes` as the command reads a file.
void consume_file(Choices choices, std::string_view bytes);

/// Writes them as the sidecar does.
void consume_metrics(const MetricSet& metrics);

}  // namespace ptk::fuzz
