// Joins the files of a run's ranks into one timeline.
#pragma once

#include <vector>

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Leaves out a file that repeats another, or that is no rank's. Throws Error if the files cannot be of one run.
Timeline merge(std::vector<Timeline> files);

}  // namespace ptk::foreign
