// What the rings of one segment share.
#pragma once

#include <cstdint>

#include "trace/live/assembling/assembler.hpp"
#include "trace/live/decoding/segment_names.hpp"
#include "trace/live/decoding/tick_clock.hpp"

namespace ptk {

struct SegmentContext {
    uint32_t number;  ///< within its process
    SharedCatalog& catalog;
    uint32_t process;
    SegmentNames& names;
    TickClock& clock;
    Assembler& assembler;
};

}  // namespace ptk
