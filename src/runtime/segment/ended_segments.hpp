// The segments of processes that have ended. They are left in place for `pertoken record` and `pertoken serve` to read.
// If no `serve` removes them they would fill the folder, which the host may need too.
#pragma once

namespace ptk::runtime {

/// Removes this user's oldest ended segments, until the rest are within a limit on number and size. The newest always
/// stays, as do those that belong to a `pertoken run`.
void remove_oldest_ended_segments(const char* folder);

}  // namespace ptk::runtime
