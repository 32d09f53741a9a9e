#include "core/base/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/base/utf8.hpp"
#include "core/platform/host_state.hpp"

namespace ptk {
namespace {

constexpr auto powers_of_ten = [] {
    std::array<uint64_t, max_digits> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
}();

constexpr auto digit_pairs = [] {
    std::array<char, 200> pairs{};
    for (size_t i = 0; i < 100; ++i) {
        pairs[2 * i] = static_cast<char>('0' + i / 10);
        pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
    }
    return pairs;
}();

void write_padded(char* out, uint64_t number, size_t digits) {
    for (; digits >= 2; digits -= 2, number /= 100) std::memcpy(out + digits - 2, &digit_pairs[number % 100 * 2], 2);
    if (digits == 1) *out = static_cast<char>('0' + number);
}

void add_hex(Text& out, std::string_view prefix, char byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    const auto value = static_cast<unsigned char>(byte);
    out.add(prefix).add(digits[value >> 4]).add(digits[value & 15]);
}

/// U+0000 to U+001F and U+007F to U+009F, whose last byte is also their code.
bool is_control(std::string_view character) {
    const auto last = static_cast<unsigned char>(character.back());
    if (character.size() == 1) return last < 0x20 || last == 0x7f;
    return character.size() == 2 && character[0] == '\xc2' && last < 0xa0;
}

/// `escape` writes a character and returns true, or leaves it to be copied.
template <class Escape>
Text& add_escaped(Text& out, std::string_view text, std::string_view hex_prefix, Escape escape) {
    for (size_t at = 0; at < text.size();) {
        const Character next = first_character({text.data() + at, text.size() - at});
        const std::string_view character{text.data() + at, next.bytes};
        if (!next.valid) {
            add_hex(out, hex_prefix, text[at]);
        } else if (!escape(character)) {
            out.add(character);
        }
        at += next.bytes;
    }
    return out;
}

Text& add_for_prometheus(Text& out, std::string_view text, bool quoted) {
    return add_escaped(out, text, "\\\\x", [&](std::string_view character) {
        const char first = character[0];
        if (first == '\0') {
            add_hex(out, "\\\\x", first);
            return true;
        }
        if (first != '\n' && first != '\\' && (first != '"' || !quoted)) return false;
        out.add('\\').add(first == '\n' ? 'n' : first);
        return true;
    });
}

}  // namespace

char* write_digits(char* out, uint64_t number) {
    // 1233 / 4096 is just under log10(2).
    const auto guess = static_cast<size_t>(64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    const size_t digits = guess + ((number | 1) >= powers_of_ten[guess] ? 1 : 0);
    write_padded(out, number, digits);
    return out + digits;
}

char* Text::grow(size_t bytes) {
    failed_ = failed_ || !bytes_.resize(std::max({size_ + bytes, bytes_.size() * 2, size_t{256}}));
    // With no room left, nothing shorter can follow what is missing.
    if (failed_) bytes_.truncate(size_);
    return failed_ ? nullptr : bytes_.data() + size_;
}

char* Text::take() {
    add('\0');
    if (failed_) return nullptr;
    char* text = bytes_.data();
    bytes_ = {};
    size_ = 0;
    return text;
}

Text& Text::code_point(uint32_t code) {
    if (code < 0x80) return add(static_cast<char>(code));
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = 0xfffd;
    const int rest = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    add(static_cast<char>(0xff80 >> rest | code >> 6 * rest));
    for (int i = rest - 1; i >= 0; --i) add(static_cast<char>(0x80 | (code >> 6 * i & 0x3f)));
    return *this;
}

Text& Text::integer(uint128 number) {
    constexpr size_t low_digits = max_digits - 1;
    const bool is_wide = number > UINT64_MAX;
    if (is_wide) integer(number / powers_of_ten[low_digits]);
    char* out = room(max_digits);
    if (out == nullptr) return *this;
    if (is_wide) write_padded(out, static_cast<uint64_t>(number % powers_of_ten[low_digits]), low_digits);
    advance_to(is_wide ? out + low_digits : write_digits(out, static_cast<uint64_t>(number)));
    return *this;
}

Text& Text::decimal(uint128 number, unsigned places) {
    if (places == 0) return integer(number);
    integer(number / powers_of_ten[places]);
    auto fraction = static_cast<uint64_t>(number % powers_of_ten[places]);
    char* out = fraction != 0 ? room(places + 1) : nullptr;
    if (out == nullptr) return *this;
    for (; fraction % 10 == 0; fraction /= 10) --places;
    *out = '.';
    write_padded(out + 1, fraction, places);
    advance_to(out + 1 + places);
    return *this;
}

Text& Text::real(double number) {
    if (number < 0) add('-');
    number = __builtin_fabs(number);
    for (const unsigned places : {0U, 6U}) {
        const auto scale = static_cast<double>(powers_of_ten[places]);
        if (number * scale >= 0x1p52) break;
        const auto scaled = static_cast<uint64_t>(number * scale + 0.5);  // NOLINT(bugprone-incorrect-roundings)
        if (static_cast<double>(scaled) / scale == number) return decimal(scaled, places);
    }
    const KeepErrno kept;
    std::array<char, 48> digits{};
    for (int precision = 15; precision <= 17; ++precision) {
        std::snprintf(digits.data(), digits.size(), "%.*g", precision, number);
        if (std::strtod(digits.data(), nullptr) == number) break;
    }
    // Any other character that snprintf wrote is the locale's decimal point, which may be several bytes.
    bool has_point = false;
    for (const char character : std::string_view{digits.data()}) {
        if (std::strchr("0123456789e+-", character) != nullptr) {
            add(character);
        } else if (!has_point) {
            add('.');
            has_point = true;
        }
    }
    return *this;
}

Text& Text::utf8(std::string_view text) {
    return add_escaped(*this, text, "\\x", [](std::string_view) { return false; });
}

Text& Text::csv_field(std::string_view text) {
    if (text.empty()) return *this;
    add('"');
    // Some spreadsheets drop leading white space before they decide whether a cell is a formula.
    const auto* const first = std::find_if(text.begin(), text.end(), [](char c) { return c != ' '; });
    if (first != text.end() && std::strchr("=+-@\t\r\n", *first) != nullptr) add('\'');
    add_escaped(*this, text, "\\x", [&](std::string_view character) {
        if (character[0] == '\0') add_hex(*this, "\\x", '\0');
        if (character[0] == '"') add('"');
        return character[0] == '\0';
    });
    return add('"');
}

Text& Text::json_string(std::string_view text) {
    add('"');
    add_escaped(*this, text, "\\\\x", [this](std::string_view character) {
        // Escaping "<" makes the JSON safe inside an HTML <script> element too.
        if (is_control(character) || character == "<") {
            add_hex(*this, "\\u00", character.back());
            return true;
        }
        if (character == "\"" || character == "\\") add('\\');
        return false;
    });
    return add('"');
}

Text& Text::prometheus_label_value(std::string_view text) { return add_for_prometheus(*this, text, true); }
Text& Text::prometheus_help(std::string_view text) { return add_for_prometheus(*this, text, false); }

Text& Text::printable(std::string_view text) {
    return add_escaped(*this, text, "\\x", [this](std::string_view character) {
        if (is_control(character)) add_hex(*this, "\\x", character.back());
        return is_control(character);
    });
}

}  // namespace ptk
