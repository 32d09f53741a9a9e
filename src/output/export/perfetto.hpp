// A trace in Perfetto's protobuf format.
#pragma once

#include <memory>

#include "output/export/exporter.hpp"

namespace ptk {

std::unique_ptr<Exporter> perfetto_trace(StepRange range, WriteBytes write);

}  // namespace ptk
