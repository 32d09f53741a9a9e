#include "graph.hpp"

#include <cmath>

namespace moe {
namespace {

/// A layer changes the hidden state only a little, as in a trained model. That is what lets the next layer's experts
/// be guessed.
constexpr float residual_gain = 0.1F;
/// As in kernels/matvec.comp.
constexpr uint32_t rows_per_invocation = 4;

class Builder {
public:
    Graph build() {
        for (layer_ = 0; layer_ < layers; ++layer_) {
            attention();
            if (layer_ != 0) ++stage_;
            feed_forward();
        }
        add("norm", Kernel::norm, width, {state::residual, state::normed, width});
        product("output", vocabulary, {state::normed, state::logits, width, in_weights(output_at)});
        return std::move(graph_);
    }

private:
    static uint32_t in_weights(size_t bytes) { return static_cast<uint32_t>(bytes / 16); }

    void add(const char* name, Kernel kernel, uint32_t invocations, Arguments arguments) {
        const pertoken::Site site{pertoken::Line::op, name, layer_ < layers ? static_cast<int32_t>(layer_) : -1};
        graph_[stage_].push_back({site, kernel, invocations, arguments});
    }

    /// The weights are uniform from -1 to 1, and this scale keeps a vector's size.
    void product(const char* name, uint32_t rows, Arguments arguments) {
        arguments.scale *= std::sqrt(3.0F / static_cast<float>(arguments.size));
        add(name, Kernel::matvec, rows / rows_per_invocation, arguments);
    }

    void attention() {
        const uint32_t cache = layer_ * max_context * 2 * width;
        const size_t at = attention_at(layer_);
        add("norm", Kernel::norm, width, {state::residual, state::normed, width});
        product("qkv", 3 * width, {state::normed, state::qkv, width, in_weights(at)});
        add("rope", Kernel::rope, width / 2, {state::qkv, cache, width, state::rotations});
        add("scores", Kernel::scores, width,
            {state::qkv, state::scores, width, cache, max_context, Arguments::none, 1 / std::sqrt(float{head_size})});
        add("attend", Kernel::attend, width, {state::scores, state::attended, width, cache, max_context});
        product("attention out", width,
                {state::attended, state::residual, width, in_weights(at + qkv_bytes), Arguments::none, state::one,
                 residual_gain});
    }

    void feed_forward() {
        add("norm", Kernel::norm, width, {state::residual, state::normed, width});
        for (uint32_t i = 0; i < experts_used; ++i) {
            const bool dense = layer_ == 0;
            const size_t at = dense ? dense_at + i * expert_bytes : 0;
            const uint32_t slot = dense ? Arguments::none : state::slots + i;
            product("gate and up", 2 * hidden, {state::normed, state::gate_up, width, in_weights(at), slot});
            add("glu", Kernel::glu, hidden, {state::gate_up, state::activated, hidden});
            product("down", width,
                    {state::activated, state::residual, hidden, in_weights(at + gate_up_bytes), slot,
                     dense ? state::even_share : state::shares + i, residual_gain});
        }
    }

    Graph graph_;
    uint32_t layer_ = 0;
    uint32_t stage_ = 0;
};

}  // namespace

pertoken::OpWork Op::work(uint64_t context) const {
    constexpr uint64_t word = sizeof(float);
    constexpr uint64_t heads = width / head_size;
    const uint64_t size = arguments.size;
    const uint64_t rows = uint64_t{invocations} * rows_per_invocation;
    switch (kernel) {
        case Kernel::matvec:
            return {.bytes = rows * size + (size + rows) * word, .flops = 2 * size * rows};
        case Kernel::scores:
        case Kernel::attend:
            return {.bytes = (size + context * (size + heads)) * word, .flops = 2 * context * size};
        case Kernel::rope:
            return {.bytes = 6 * size * word, .flops = 6 * size};
        case Kernel::glu:
            return {.bytes = 3 * size * word, .flops = 4 * size};
        case Kernel::norm:
            return {.bytes = 2 * size * word, .flops = 3 * size};
    }
    return {};
}

Graph build_graph(std::span<float> memory) {
    memory[state::one] = 1;
    memory[state::even_share] = 1.0F / experts_used;
    for (uint32_t position = 0; position < max_context; ++position) {
        for (uint32_t i = 0; i < head_size; i += 2) {
            const double angle = position * std::pow(10000.0, -static_cast<double>(i) / head_size);
            memory[state::rotations + position * head_size + i] = static_cast<float>(std::cos(angle));
            memory[state::rotations + position * head_size + i + 1] = static_cast<float>(std::sin(angle));
        }
    }
    return Builder{}.build();
}

}  // namespace moe
