// Works out which nodes the CPU back end ran, for a build that hides the hooks on them. All that is known then is how
// often the back end called its abort callback, which it does after each op.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/vec.hpp"
#include "ggml/nodes/graph_plan.hpp"

namespace ptk::ggml {

class Replay {
public:
    /// Tries each way in which ggml has skipped and fused nodes. False if none makes `count` ops. `scheduler` is null
    /// unless some of the nodes ran on other back ends.
    bool find(std::span<const Tensor* const> nodes, uint32_t count, Scheduler* scheduler, GraphKey key);

    std::span<const SeenNode> ops() const { return ops_.span(); }
    /// The indices in ops() of those that begin the graph or follow another back end's work.
    std::span<const uint32_t> starts() const { return starts_.span(); }

    void release();

private:
    struct Rules {
        bool skips_views;
        bool fuses_norms;
    };

    bool apply(Rules rules, std::span<const Tensor* const> nodes, Scheduler* scheduler);

    Vec<SeenNode> ops_;
    Vec<uint32_t> starts_;
    GraphKey key_;
    const Tensor* const* nodes_ = nullptr;
};

}  // namespace ptk::ggml
