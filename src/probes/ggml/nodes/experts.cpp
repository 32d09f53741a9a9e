#include "ggml/nodes/experts.hpp"

#include <array>
#include <cstring>

#include "core/base/atomics.hpp"
#include "core/metrics/reads.hpp"
#include "core/platform/platform.hpp"
#include "ggml/nodes/node_facts.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {
namespace {

constexpr size_t most_experts = 2048;
constexpr size_t cached_layers = 256;

pertoken_site site_of_layer(int32_t layer) {
    static constinit std::array<uint32_t, cached_layers> sites{};
    uint32_t uncached = 0;
    uint32_t& id = static_cast<size_t>(layer) < cached_layers ? sites[static_cast<size_t>(layer)] : uncached;
    if (load_acquire(id) == 0) {
        const SiteFields site{
            .line = Line::read, .name = use_site_name, .tensor = "expert", .weight = "ggml", .layer = layer};
        store_release(id, pertoken_private_site_register(&site).id);
    }
    return {load_acquire(id)};
}

/// Calls `visit` with each id of `chosen`, a strided view of 32-bit ids: those that a token uses, by token.
template <class Visit>
void for_each_id(const Tensor& chosen, Visit visit) {
    for (size_t token = 0; token < static_cast<size_t>(chosen.extent[1]); ++token) {
        for (size_t slot = 0; slot < static_cast<size_t>(chosen.extent[0]); ++slot) {
            uint32_t id = 0;
            std::memcpy(&id, static_cast<const char*>(chosen.data) + token * chosen.stride[1] + slot * chosen.stride[0],
                        sizeof id);
            if (id < most_experts) visit(id);
        }
    }
}

}  // namespace

bool wants_experts() {
    enum : uint8_t { unread, no, yes };
    static constinit uint8_t answer = unread;
    if (load_relaxed(answer) == unread) {
        store_relaxed(answer, std::string_view{platform::environment("PERTOKEN_EXPERTS")} == "1" ? yes : no);
    }
    return load_relaxed(answer) == yes;
}

void note_experts(const Tensor& node) {
    const Tensor* chosen = node.sources[2];
    if (chosen == nullptr || chosen->data == nullptr || !picks_experts(node)) return;
    // A layer's products share one choice, and every kind of layer has exactly one that projects down.
    const std::string_view weight = node.sources[0]->name();
    if (weight.find("down") == std::string_view::npos || weight.find("lora") != std::string_view::npos) return;
    if (static_cast<size_t>(node.sources[0]->extent[2]) > most_experts) pertoken_private_lose(Loss::table_full, 1);

    // A batch needs each expert once, however many of its tokens chose it.
    std::array<uint32_t, most_experts> tokens;
    for_each_id(*chosen, [&](uint32_t id) { tokens[id] = 0; });
    for_each_id(*chosen, [&](uint32_t id) { ++tokens[id]; });
    const pertoken_site site = site_of_layer(layer_in_name(weight));
    for_each_id(*chosen, [&](uint32_t id) {
        if (tokens[id] == 0) return;
        const MarkFields mark{.kind = MarkKind::item_used, .site = site, .values = {id, -1, tokens[id]}};
        pertoken_private_record_mark(&mark);
        tokens[id] = 0;
    });
}

}  // namespace ptk::ggml
