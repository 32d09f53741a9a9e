// Requests in Perfetto: a track for each slot, and one for the queue.
#pragma once

#include <span>

#include "analysis/requests/requests.hpp"
#include "output/export/perfetto_tracks.hpp"

namespace ptk::perfetto {

/// `rows` are in the order of their numbers.
void add_requests(Packets& packets, Tracks& tracks, const Catalog& catalog, std::span<const RequestRow> rows);

}  // namespace ptk::perfetto
