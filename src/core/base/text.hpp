// Building text without the C++ library, the same in every locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/vec.hpp"

namespace ptk {

using uint128 = unsigned __int128;

inline constexpr size_t max_digits = 20;

/// Writes at most max_digits characters, and returns their end.
char* write_digits(char* out, uint64_t number);

/// A growing string. If memory runs out, what does not fit is dropped and failed() returns true.
class Text {
public:
    Text() = default;
    Text(const Text&) = delete;
    Text& operator=(const Text&) = delete;
    ~Text() { bytes_.release(); }

    /// Room for `bytes` more, or null. Follow it with advance_to().
    char* room(size_t bytes) { return bytes <= bytes_.size() - size_ ? bytes_.data() + size_ : grow(bytes); }
    void advance_to(const char* end) { size_ = static_cast<size_t>(end - bytes_.data()); }

    Text& add(std::string_view text) {
        if (char* out = text.empty() ? nullptr : room(text.size())) {
            std::memcpy(out, text.data(), text.size());
            size_ += text.size();
        }
        return *this;
    }
    Text& add(char character) { return add({&character, 1}); }
    /// In UTF-8. A number that is no character becomes U+FFFD.
    Text& code_point(uint32_t code);
    Text& integer(uint128 number);
    /// `number` / 10^`places`, exactly and with no trailing zero.
    Text& decimal(uint128 number, unsigned places);
    /// A finite number, in digits that read back as the same double.
    Text& real(double number);

    /// These escape `text`, which may hold any bytes. A byte that is not valid UTF-8 becomes the four characters \xNN.
    Text& utf8(std::string_view text);
    Text& json_string(std::string_view text);
    /// In quotes, and behind an apostrophe if a spreadsheet would take it for a formula.
    Text& csv_field(std::string_view text);
    Text& prometheus_label_value(std::string_view text);
    Text& prometheus_help(std::string_view text);
    /// For one line of a terminal: control characters are written as \xNN too.
    Text& printable(std::string_view text);

    std::string_view view() const { return {bytes_.data(), size_}; }
    bool failed() const { return failed_; }
    void fail() { failed_ = true; }
    /// Empties the text, and keeps its memory for reuse.
    void clear() {
        size_ = 0;
        failed_ = false;
    }
    /// Hands the text over, ended by a NUL, for free(). Null if it failed.
    char* take();

private:
    char* grow(size_t bytes);

    Vec<char> bytes_;
    size_t size_ = 0;
    bool failed_ = false;
};

}  // namespace ptk
