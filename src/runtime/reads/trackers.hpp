// Read trackers. They are never freed, so a ticket can point to its tracker without counting references.
#pragma once

#include <pertoken/pertoken.h>

#include <array>
#include <cstdint>

#include "core/base/atomics.hpp"
#include "core/metrics/reads.hpp"
#include "core/segment/layout.hpp"

namespace ptk::runtime {

/// The events of a cell, in the order of their sites.
enum class ReadEvent : uint8_t { read, wait, use };

/// It does not change once it is listed, except that sites are filled in.
struct Tracker {
    ReadTable shape;  ///< with no cells
    uint32_t slot;
    uint32_t* sites;  ///< for each cell and ReadEvent; 0 until first use
};

/// Entry 0 stays null.
extern std::array<Tracker*, max_trackers + 1> trackers;

inline Tracker* find_tracker(pertoken_read_tracker handle) {
    return handle.id <= max_trackers ? load_acquire(trackers[handle.id]) : nullptr;
}

/// The first call for each cell and event takes the registry lock.
pertoken_site site_of(const Tracker& tracker, size_t cell, ReadEvent event);

}  // namespace ptk::runtime
