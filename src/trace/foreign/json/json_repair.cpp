#include "trace/foreign/json/json_repair.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>

#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

constexpr std::string_view replacement_character = "\xef\xbf\xbd";
constexpr size_t unit_escape_size = 6;

bool is_word_character(char c) {
    return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '+' || c == '-' || c == '.';
}

/// The UTF-16 unit of the `\uXXXX` that `text` begins with.
std::optional<unsigned> escaped_unit(std::string_view text) {
    if (text.size() < unit_escape_size || !text.starts_with("\\u")) return std::nullopt;
    unsigned unit = 0;
    const char* const end = text.data() + unit_escape_size;
    return std::from_chars(&text[2], end, unit, 16).ptr == end ? std::optional{unit} : std::nullopt;
}

class Repairer {
public:
    Repairer(std::string_view text, std::string& out) : text_(text), out_(out) {}

    Repair run() {
        do {
            skip_spaces();
            if (closers_.size() > limits::nesting.most) return {Repair::Status::too_deep, at_};
            if (at_ == text_.size()) return {Repair::Status::cut_off, at_};
            if (const std::string_view expected = take_token(); !expected.empty()) {
                return {Repair::Status::malformed, at_, expected};
            }
        } while (!closers_.empty());
        // An object or array is complete at its closing bracket. A word or a string is known to be complete only if
        // another character follows it.
        const bool whole = at_ < text_.size() || text_.front() == '{' || text_.front() == '[';
        return {whole ? Repair::Status::whole : Repair::Status::cut_off, at_};
    }

private:
    enum class Next { value, key, colon, comma };

    void skip_spaces() {
        while (at_ < text_.size() && is_json_space(text_[at_])) ++at_;
    }
    void copy(size_t size) {
        out_ += text_.substr(at_, size);
        at_ += size;
    }
    void substitute(size_t size, std::string_view text) {
        out_ += text;
        at_ += size;
    }
    bool in_object() const { return closers_.ends_with('}'); }

    /// Returns what was expected, if the token is something else.
    std::string_view take_token() {
        const char c = text_[at_];
        if (next_ == Next::value && in_object() && (c == ',' || c == '}')) {
            out_ += "null";
            next_ = Next::comma;
        }
        if (next_ != Next::colon && closers_.ends_with(c)) {
            if (out_.ends_with(',')) out_.pop_back();
            closers_.pop_back();
            copy(1);
            next_ = Next::comma;
        } else if (next_ == Next::value) {
            if (!take_value(c)) return "a value";
        } else if (next_ == Next::key) {
            if (c != '"') return "a key in double quotes";
            take_string();
            next_ = Next::colon;
        } else if (next_ == Next::colon) {
            if (c != ':') return "':'";
            copy(1);
            next_ = Next::value;
        } else {
            if (c != ',') return in_object() ? "',' or '}'" : "',' or ']'";
            copy(1);
            next_ = in_object() ? Next::key : Next::value;
        }
        return {};
    }

    bool take_value(char first) {
        if (first == '{' || first == '[') {
            closers_ += first == '{' ? '}' : ']';
            copy(1);
            next_ = in_object() ? Next::key : Next::value;
            return true;
        }
        next_ = Next::comma;
        const size_t begin = at_;
        if (first == '"') {
            take_string();
        } else {
            while (at_ < text_.size() && is_word_character(text_[at_])) copy(1);
        }
        return at_ > begin;
    }

    void take_string() {
        copy(1);
        while (at_ < text_.size()) {
            // Mending can make a text six times as long.
            limits::value_bytes.check(out_.size());
            const auto c = static_cast<uint8_t>(text_[at_]);
            if (c == '"') {
                if (quote_closes()) return copy(1);
                substitute(1, "\\\"");
            } else if (c == '\\') {
                take_escape();
            } else if (c < ' ') {
                substitute(1, fmt::format("\\u{:04x}", c));
            } else if (c < 0x80) {
                out_ += text_[at_++];
            } else if (const auto bytes = text_.substr(at_, std::countl_one(c)); simdjson::validate_utf8(bytes)) {
                copy(bytes.size());
            } else {
                substitute(1, replacement_character);
            }
        }
    }

    /// Whether the quote at `at_` ends its string. Some profilers do not escape quotes in names, and such a quote is
    /// followed by more of the name, not by JSON's punctuation.
    bool quote_closes() const {
        if (next_ == Next::key || !in_object()) return true;
        const auto rest = text_.substr(at_ + 1);
        const auto* const next = std::ranges::find_if_not(rest, is_json_space);
        if (next == rest.end() || *next == ',' || *next == '}' || *next == ']') return true;
        // Another quote follows. Either a comma is missing between two strings, or this quote is the name's last
        // character and the next one closes it.
        return *next == '"' && (next != rest.begin() || (rest.size() > 1 && is_word_character(rest[1])));
    }

    void take_escape() {
        const auto rest = text_.substr(at_);
        if (rest.size() > 1 && std::string_view{"\"\\/bfnrt"}.find(rest[1]) != std::string_view::npos) return copy(2);
        const auto unit = escaped_unit(rest);
        if (!unit) return substitute(1, "\\\\");
        constexpr unsigned surrogate_mask = 0xfc00, high = 0xd800, low = 0xdc00;
        const unsigned half = *unit & surrogate_mask;
        if (half != high && half != low) return copy(unit_escape_size);
        const unsigned second = escaped_unit(rest.substr(unit_escape_size)).value_or(0) & surrogate_mask;
        if (half == high && second == low) return copy(2 * unit_escape_size);
        substitute(unit_escape_size, replacement_character);
    }

    std::string_view text_;
    std::string& out_;
    size_t at_ = 0;
    std::string closers_;  ///< of the arrays and objects that are open
    Next next_ = Next::value;
};

}  // namespace

Repair repair_value(std::string_view text, std::string& out) { return Repairer{text, out}.run(); }

}  // namespace ptk::foreign
