// What the parts of the module share. All of it needs the GIL.
#pragma once

#include "arguments.hpp"

namespace ptk::python {

/// Registers a site, or finds it without the runtime's lock. `name` and `layer` may be None.
pertoken_site site_of(Handle line, Handle name, Handle layer);

/// Makes the calling thread work for the step of its Python context, and returns that step.
pertoken_step follow_context();

/// The runtime's calls, which also change the step that the calling thread works for.
pertoken_step begin_step(pertoken_lane lane, pertoken_phase phase, uint32_t input_tokens, uint32_t output_tokens);
void end_step(pertoken_step step);

/// Makes `step`, unless it is 0, that of the Python context. Returns the one before, for `leave_step`.
uint64_t enter_step(uint64_t step);
void leave_step(uint64_t step, uint64_t outer);

/// Takes over a snapshot that the library returned.
Object adopt(pertoken_snapshot* snapshot);

void bind_spans(Handle module);
void bind_module_spans(Handle module);
void bind_callers(Handle module);
void bind_engines(Handle module);
void bind_steps(Handle module);
void bind_generation(Handle module);
void bind_requests(Handle module);
void bind_counts(Handle module);
void bind_metrics(Handle module);
void bind_snapshots(Handle module);
void bind_reads(Handle module);
void bind_devices(Handle module);

}  // namespace ptk::python
