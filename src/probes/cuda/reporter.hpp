// Flushes CUPTI from a thread of the probe's own, and records the work that comes with the launch that it belongs to.
#pragma once

namespace ptk::cuda {

/// Turns on activity records. On failure the report is told why, and calls are still counted and timed.
void start_reporting();

/// Whether records are to be expected.
bool is_reporting();

/// For when CUPTI has failed for good, or the program is ending. Any thread may call it.
void stop_expecting_records();

}  // namespace ptk::cuda
