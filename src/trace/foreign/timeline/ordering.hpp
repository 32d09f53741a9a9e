// Puts the spans of a timeline in order.
#pragma once

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Sorts each list, drops the spans whose times were never filled in, and shifts the rest so that none is negative.
/// Returns that shift.
int64_t sort_and_align(Timeline& timeline);

void sort_spans(const Timeline& timeline, Spans& spans);

}  // namespace ptk::foreign
