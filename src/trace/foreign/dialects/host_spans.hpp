// Which spans of threads are the host's time. That depends on what else the trace holds.
#pragma once

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Where XLA has named its ops, no other span is one.
void settle_host_spans(Timeline& timeline);

/// Python's calls name the host's time on the threads that drive the model. Elsewhere they only wait, and inside an op
/// they would take its time. The spans must be sorted.
void drop_idle_python(Timeline& timeline);

}  // namespace ptk::foreign
