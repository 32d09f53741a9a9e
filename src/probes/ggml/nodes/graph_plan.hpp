// Names and sizes the ops of a graph that has run, and checks that the hooks saw them all.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/vec.hpp"
#include "ggml/engine_abi.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {

/// What a hook saw begin.
struct SeenNode {
    const Tensor* node;
    const Tensor* fused;  ///< the node that ran as part of it, or null

    bool operator==(const SeenNode&) const = default;
};

/// Tells a graph that was described before from a new one, at less cost than describing it.
struct GraphKey {
    uint64_t value = 0;  ///< 0 if there is none
    /// True if `value` is a hash of the nodes. Otherwise it only says that no graph has been built since, and the nodes
    /// must be the same objects too.
    bool is_hash = false;

    bool operator==(const GraphKey&) const = default;
};

class GraphPlan {
public:
    /// Describes `seen`, the ops of `nodes`. False if memory ran out. An engine that repeats its graph pays for
    /// this once.
    bool describe(std::span<const Tensor* const> nodes, std::span<const SeenNode> seen, GraphKey key);

    /// Describes all of `nodes` as one op, for a back end that shows nothing between them.
    bool describe_whole(std::span<const Tensor* const> nodes, std::string_view backend);

    /// The site of nodes that run as one op. `layer` is the one that the graph has reached, and is brought up to date.
    pertoken_site site_of(std::span<const Tensor* const> group, bool followed_by_unseen, int32_t& layer);

    std::span<const NodeSite> sites() const { return sites_.span(); }
    std::span<const Shape> shapes() const { return shapes_.span(); }
    /// How many nodes ran that no hook saw. Their time is in the op before them, whose name says so.
    uint32_t missed() const { return missed_; }

    void release();

private:
    struct CachedSite {
        uint64_t hash;
        pertoken_site site;
    };

    void clear();
    bool add(const SeenNode& op, bool followed_by_unseen, int32_t& layer);
    bool add(const SiteFields& site, const Shape& shape);
    pertoken_site site_for(const SiteFields& site);
    uint32_t slot_for(const Shape& shape);

    Vec<NodeSite> sites_;
    Vec<Shape> shapes_;
    uint32_t missed_ = 0;
    Vec<SeenNode> described_;
    GraphKey key_;
    size_t node_count_ = 0;
    /// Spares the registry's lock: a direct look-up by the hash of all of a site's fields.
    Vec<CachedSite> site_cache_;
    size_t cached_sites_ = 0;
};

}  // namespace ptk::ggml
