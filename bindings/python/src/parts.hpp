// What the parts of the module share. All of it needs the GIL.
#pragma once

#include "arguments.hpp"

namespace ptk::python {

/// Registers a site, or finds it without the runtime's lock. `name` and `layer` may be None.
pertoken_site site_of(nb::handle line, nb::handle name, nb::handle layer);

/// Makes the calling thread work for the step of its Python context, and returns that step.
pertoken_step follow_context();

/// Says that the runtime has just changed which step the calling thread works for.
void lose_track_of_step();

/// Takes over a snapshot that the library returned.
nb::object adopt(pertoken_snapshot* snapshot);

void bind_spans(nb::module_& module);
void bind_timed_call(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_counts(nb::module_& module);
void bind_metrics(nb::module_& module);
void bind_snapshots(nb::module_& module);
void bind_reads(nb::module_& module);
void bind_devices(nb::module_& module);

}  // namespace ptk::python
