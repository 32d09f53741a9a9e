// A quick hash for tables of names. It is not keyed, and is never stored.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace ptk {

constexpr uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

inline uint64_t hash_text(uint64_t hash, std::string_view text) {
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
        std::memcpy(&word, text.data() + at, sizeof word);
        hash = hash_word(hash, word);
    }
    uint64_t tail = 0;
    for (; at < text.size(); ++at) tail = tail << 8 | static_cast<unsigned char>(text[at]);
    return hash_word(hash_word(hash, tail), text.size());
}

}  // namespace ptk
