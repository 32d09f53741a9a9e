#include "output/words/printable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/utf8.hpp"

namespace ptk {
namespace {

bool is_control(char32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

size_t columns_of(char32_t c) {
    if (c >= 0x300 && c < 0x370) return 0;
    const bool wide = (c >= 0x1100 && c < 0x1160) || (c >= 0x2e80 && c < 0xa4d0) || (c >= 0xac00 && c < 0xd7a4) ||
                      (c >= 0xff00 && c < 0xff61) || (c >= 0x1f300 && c < 0x40000);
    return wide ? 2 : 1;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const Character next = first_character(text);
        if (!next.valid || (is_control(next.code) && next.code < 0x80)) {
            out += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
        } else if (is_control(next.code)) {
            out += fmt::format("\\u{:04x}", static_cast<uint32_t>(next.code));
        } else {
            out += text.substr(0, next.bytes);
        }
        text.remove_prefix(next.bytes);
    }
    return out;
}

std::string shell_word(const std::string& text) {
    const bool has_controls = printable(text) != text;
    if (!has_controls && !text.empty() && text.find_first_of(" '\"\\$`&|;<>()*?[]{}#~!") == std::string::npos)
        return text;
    // Within $'...', a shell reads the escapes that printable() writes.
    std::string quoted = has_controls ? "$'" : "'";
    for (const char c : text) {
        if (has_controls && (c == '\'' || c == '\\')) quoted += '\\';
        quoted += c == '\'' && !has_controls ? std::string{"'\\''"} : std::string{c};
    }
    return printable(quoted + '\'');
}

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        if (text[0] == '\x1b') {
            text.remove_prefix(std::min(text.find('m'), text.size() - 1) + 1);
            continue;
        }
        const Character next = first_character(text);
        width += columns_of(next.code);
        text.remove_prefix(next.bytes);
    }
    return width;
}

std::string shortened(std::string_view text, size_t width) {
    std::string whole = printable(text);
    // What tells GPU kernels apart comes late in their names, after these.
    if (display_width(whole) > width && whole.starts_with("void ")) {
        for (const std::string_view noise : {"void ", "(anonymous namespace)::", "at::native::", "c10::", "std::"}) {
            for (size_t at = 0; (at = whole.find(noise, at)) != std::string::npos;) whole.erase(at, noise.size());
        }
    }
    if (display_width(whole) <= width) return whole;
    size_t bytes = 0;
    for (size_t used = 1;;) {
        const Character next = first_character(std::string_view{whole}.substr(bytes));
        if ((used += columns_of(next.code)) > width) return whole.substr(0, bytes) + "…";
        bytes += next.bytes;
    }
}

}  // namespace ptk
