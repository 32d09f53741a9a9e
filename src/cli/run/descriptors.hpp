// The descriptors that `run` was started with, which are its program's.
#pragma once

#include <vector>

namespace ptk {

std::vector<int> open_descriptors();

/// The other end of a pipe, a socket or a lock must see the program close it, so we keep no copy but stderr's.
void let_go_of_inherited_descriptors();

}  // namespace ptk
