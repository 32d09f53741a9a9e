// What a file says of itself: what made it, its clock and its ranks.
#pragma once

#include <cstdint>
#include <string>

#include "trace/foreign/json/json_fields.hpp"
#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// `shift_ns` is what was added to the file's times.
void describe_file(Timeline& timeline, const TraceHeader& header, const std::string& path, int64_t shift_ns);

}  // namespace ptk::foreign
