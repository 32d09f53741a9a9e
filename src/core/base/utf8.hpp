// Reading users' text, which may not be valid UTF-8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ptk {

struct Character {
    char32_t code;
    size_t bytes;
    bool valid;
};

/// The first character of text that is not empty. An invalid one is a single byte.
constexpr Character first_character(std::string_view text) {
    constexpr Character invalid{0xfffd, 1, false};
    const auto lead = static_cast<uint8_t>(text[0]);
    if (lead < 0x80) return {lead, 1, true};
    const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return invalid;
    char32_t code = lead & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; ++i) {
        const auto next = static_cast<uint8_t>(text[i]);
        if ((next & 0xc0) != 0x80) return invalid;
        code = code << 6 | (next & 0x3fU);
    }
    const bool overlong = (bytes == 3 && code < 0x800) || (bytes == 4 && code < 0x10000);
    return overlong || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? invalid : Character{code, bytes, true};
}

}  // namespace ptk
