// Reads a .ptk file, a chunk at a time.
#pragma once

#include "trace/input/input_stream.hpp"
#include "trace/input/progress.hpp"
#include "trace/model.hpp"

namespace ptk {

/// Whether the file starts as a recording does, as far as it goes.
bool is_recording(InputStream& file);

/// A file that is cut off, damaged or past a limit yields what comes before that, and says so in the summary. Throws
/// Error for one of a newer format, or with nothing before its damage or the limit.
void read_recording(InputStream& file, Sink& sink, const OnProgress& on_progress = {});

}  // namespace ptk
