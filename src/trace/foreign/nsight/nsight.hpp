// Nsight Systems' export, as `nsys export --type sqlite` writes it.
#pragma once

#include <string>

#include "trace/foreign/timeline/timeline.hpp"
#include "trace/input/progress.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {

/// Each process is a rank. The file also holds the program's whole environment, so only the strings that events name
/// are taken from it. Throws NotReadable for another kind of database.
Timeline read_nsight(InputStream& file, const std::string& step_on, NameTally& tally, const OnProgress& on_progress);

}  // namespace ptk::foreign
