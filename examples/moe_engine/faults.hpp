// The faults that can be planted. Each is real work, done as engines have done it, and none changes the tokens.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace moe {

enum class Fault : uint8_t {
    none,
    sync,         ///< submits each op on its own, and waits for it
    alloc,        ///< makes a new key-value cache for each token, and copies the old one into it
    encode,       ///< builds the graph, its table of rotations and its command buffers again for each token
    read_back,    ///< copies the key-value cache to the host after each token
    no_prefetch,  ///< reads an expert only when the router has chosen it
    sampler,      ///< normalises the whole vocabulary again for each candidate
    stall,        ///< saves the session now and then, on the token's thread
};
inline constexpr std::array<std::string_view, 8> fault_names{"none",      "sync",        "alloc",   "encode",
                                                             "read-back", "no-prefetch", "sampler", "stall"};

}  // namespace moe
