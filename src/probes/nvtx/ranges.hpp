// NVTX's two kinds of range, recorded as spans.
#pragma once

#include <pertoken/pertoken.h>

#include "nvtx/names.hpp"

namespace ptk::nvtx {

/// Each thread has a stack for each domain. Both return the range's depth from 0, or a negative number for none.
int push(Handle domain, pertoken_site site);
int pop(Handle domain);

/// These ranges may overlap, and end on another thread. An id that is not open is passed over.
uint64_t start(pertoken_site site);
void end(uint64_t id);

}  // namespace ptk::nvtx
