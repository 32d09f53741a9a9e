// Joins begin (B) and end (E) events into spans.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "trace/foreign/timeline.hpp"

namespace ptk::foreign {

struct Edge {
    Span span;  ///< both of its times are the edge's
    uint32_t name = no_index;
    bool is_end = false;
};

/// Pairs the edges of one thread, given in the file's order, and returns how many were left over. An end closes the
/// newest open span of its name, or else the newest of all.
uint64_t pair_edges(std::deque<Edge> edges, const std::function<void(const Span&)>& on_span);

}  // namespace ptk::foreign
