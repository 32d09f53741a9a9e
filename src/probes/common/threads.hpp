// Sets a process and its threads up for recording, on first use.
#pragma once

namespace ptk::probe {

/// The probe defines these. The first runs once, before anything is recorded; the second as a prepared thread ends.
void prepare_process();
void release_thread();

/// Call it once on each thread, before that records.
void register_thread();
/// Whether any thread has been registered.
bool has_recorded();

}  // namespace ptk::probe
