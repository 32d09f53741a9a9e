// Works out which nodes of a graph a device's dispatch runs, from the buffer ranges that it is given.
//
// A back end launches nodes in order, but not one to a dispatch: it fuses neighbours, gives a node several passes, and
// runs some as plain copies. Which of those it did is not told, so the ranges are compared with the nodes' tensors.
#pragma once

#include <array>
#include <span>

#include "ggml/engine_abi.hpp"
#include "runtime/probe_api/graph_bridge.hpp"

namespace ptk::ggml {

/// Nodes that run as one.
struct NodeGroup {
    std::array<const Tensor*, 16> nodes;
    size_t size;

    std::span<const Tensor* const> span() const { return {nodes.data(), size}; }
};

struct DispatchMatch {
    NodeGroup group;  ///< empty if nothing fits
    bool completes;   ///< the first dispatch to be given the group's result, as against another pass of it
};

class DispatchMatcher {
public:
    void begin(std::span<const Tensor* const> nodes);
    DispatchMatch next(std::span<const BoundRange> ranges);

private:
    size_t running_from(size_t index) const;

    std::span<const Tensor* const> nodes_;
    size_t next_ = 0;
    NodeGroup last_{};
    bool flags_say_what_runs_ = false;
};

}  // namespace ptk::ggml
