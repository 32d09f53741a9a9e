// Joins begin (B) and end (E) events into spans.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

struct Edge {
    Span span;  ///< both of its times are the edge's
    uint32_t name = no_index;
    uint32_t fields = no_index;  ///< in EdgeFields
    bool is_end = false;
};

using OnPair = std::function<void(const Edge& begin, const Edge& end)>;

/// Pairs the edges of one thread, given in the file's order, and returns how many were left over. An end closes the
/// newest open span of its name, or else the newest of all.
uint64_t pair_edges(std::deque<Edge> edges, const OnPair& on_pair);

}  // namespace ptk::foreign
