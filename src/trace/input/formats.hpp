// The formats that users have, told apart by how they begin.
#pragma once

#include <cstdint>
#include <string>

#include "trace/input/input_stream.hpp"

namespace ptk {

enum class InputFormat : uint8_t {
    recording,
    json,
    sqlite,
    // pertoken reads none of the rest.
    nsight_report,
    rocprof_json,
    rocprof_database,
    xplane,
    perfetto,
    unknown,
};

/// It consumes nothing. Only its tables tell a rocprof_database from other SQLite files.
InputFormat format_of(InputStream& file);

/// What a file that pertoken does not read is, and how to convert it.
std::string refusal_of(InputFormat format, const std::string& path);

}  // namespace ptk
