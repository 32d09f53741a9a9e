// The ops of one token. The host must see the hidden state to choose a layer's experts, so they come in stages.
#pragma once

#include <array>
#include <cstdint>
#include <pertoken/pertoken.hpp>
#include <span>
#include <vector>

#include "gpu.hpp"
#include "model.hpp"

namespace moe {

/// Where things are in the state buffer, in words. Whatever differs between tokens is here and not in the commands,
/// which therefore need recording only once.
namespace state {
inline constexpr uint32_t position = 0;
inline constexpr uint32_t one = 1;
inline constexpr uint32_t even_share = 2;
inline constexpr uint32_t slots = 4;  ///< for each chosen expert, where it is in the weights, in units of 16 bytes
inline constexpr uint32_t shares = slots + experts_used;
inline constexpr uint32_t residual = 16;
inline constexpr uint32_t normed = residual + width;
inline constexpr uint32_t qkv = normed + width;
inline constexpr uint32_t attended = qkv + 3 * width;
inline constexpr uint32_t gate_up = attended + width;
inline constexpr uint32_t activated = gate_up + 2 * hidden;
inline constexpr uint32_t logits = activated + hidden;
inline constexpr uint32_t scores = logits + vocabulary;
inline constexpr uint32_t rotations = scores + width / head_size * max_context;
inline constexpr uint32_t size = rotations + max_context * head_size;
}  // namespace state

/// In floats: for each layer and token, a key and a value.
inline constexpr uint32_t cache_size = layers * max_context * 2 * width;

struct Op {
    pertoken::Site site;
    Kernel kernel;
    uint32_t invocations;
    Arguments arguments;

    /// What it handles with `context` tokens in the cache.
    pertoken::OpWork work(uint64_t context) const;
};

/// Stage n ends where layer n + 1 needs its experts, and the last with the logits.
using Graph = std::array<std::vector<Op>, layers>;

/// It also writes the graph's constants into `memory`, the state buffer.
Graph build_graph(std::span<float> memory);

}  // namespace moe
