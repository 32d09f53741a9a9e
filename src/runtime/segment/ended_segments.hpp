// The segments of processes that have ended. They stay for `record` and the sidecar, and with no sidecar to remove
// them they would fill the folder, which the host may need too.
#pragma once

namespace ptk::runtime {

/// Removes this user's oldest, until the rest are few and small. The newest always stays, as do those of a `run`.
void remove_oldest_ended_segments(const char* folder);

}  // namespace ptk::runtime
