// NVTX has no mark for a step, but programs put a range around each.
#pragma once

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Where a timeline has no marks, makes steps of the range that repeats and holds most of the launches, and says
/// so in a note. Ranges whose names differ only in a number, such as "step 7", count as one.
void mark_repeated_ranges(Timeline& timeline);

}  // namespace ptk::foreign
