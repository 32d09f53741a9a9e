// Holds each stream's work against the order in which it was launched, and against its neighbours.
#pragma once

#include <vector>

#include "trace/foreign/timeline/launches.hpp"
#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Repairs early starts, and returns for each piece of work whether its times cannot be right.
std::vector<bool> check_streams(Timeline& timeline, const Launches& launches);

}  // namespace ptk::foreign
