#include "runtime/metrics/json_cursor.hpp"

#include <cstring>

namespace ptk::runtime {
namespace {

constexpr int deepest = 32;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

char JsonCursor::peek() {
    at_ += std::strspn(at_, " \t\r\n");
    return *at_;
}

bool JsonCursor::eat(char character) {
    if (peek() != character) return false;
    ++at_;
    return true;
}

bool JsonCursor::code_unit(uint32_t& out) {
    out = 0;
    for (int i = 0; i < 4; ++i, ++at_) {
        const int letter = *at_ | 0x20;
        if (!is_digit(*at_) && (letter < 'a' || letter > 'f')) return false;
        out = out << 4 | static_cast<uint32_t>(is_digit(*at_) ? *at_ - '0' : letter - 'a' + 10);
    }
    return true;
}

bool JsonCursor::escape(Text& out) {
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    if (const size_t index = letters.find(*at_); index != std::string_view::npos) {
        ++at_;
        out.add(meanings[index]);
        return true;
    }
    uint32_t code = 0;
    if (*at_++ != 'u' || !code_unit(code) || code == 0 || code >> 10 == 0xdc00 >> 10) return false;
    if (code >> 10 == 0xd800 >> 10) {
        uint32_t low = 0;
        if (*at_++ != '\\' || *at_++ != 'u' || !code_unit(low) || low >> 10 != 0xdc00 >> 10) return false;
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    out.code_point(code);
    return true;
}

bool JsonCursor::string(Text& out) {
    out.clear();
    if (!eat('"')) return false;
    for (char c = 0; (c = *at_++) != '"';) {
        if (static_cast<unsigned char>(c) < 0x20 || (c == '\\' && !escape(out))) return false;
        if (c != '\\') out.add(c);
    }
    return !out.failed();
}

bool JsonCursor::integer(uint64_t& out) {
    if (!is_digit(peek())) return false;
    for (out = 0; is_digit(*at_); ++at_) {
        if (__builtin_mul_overflow(out, 10, &out) || __builtin_add_overflow(out, *at_ - '0', &out)) return false;
    }
    return true;
}

bool JsonCursor::skip(int depth) {
    if (depth == deepest) return false;
    if (peek() == '{') return object([&](std::string_view /*key*/) { return skip(depth + 1); });
    if (peek() == '[') return array([&] { return skip(depth + 1); });
    if (Text ignored; peek() == '"') return string(ignored);
    size_t length = std::strspn(at_, "0123456789+-.eE");
    for (const char* word : {"true", "false", "null"}) {
        if (std::strncmp(at_, word, std::strlen(word)) == 0) length = std::strlen(word);
    }
    at_ += length;
    return length != 0;
}

}  // namespace ptk::runtime
