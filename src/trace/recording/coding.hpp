// Varints and texts, in and out. Encoder and Decoder have the same field() calls, so that fields.hpp states each
// structure's layout once.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/error.hpp"
#include "trace/limits.hpp"

namespace ptk::recording {

constexpr uint64_t zigzag(int64_t value) {
    return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t unzigzag(uint64_t value) { return static_cast<int64_t>(value >> 1 ^ (0 - (value & 1))); }

/// Bytes that are not what the format says.
class Malformed : public Error {
public:
    using Error::Error;
};

[[noreturn]] inline void malformed(const char* what) { throw Malformed(what); }

inline constexpr size_t max_varint_bytes = 10;

/// Writes a varint where there is room for one, and returns its end.
inline char* put_varint(char* out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
}

class Encoder {
public:
    /// Where to write up to `size` more bytes. wrote_until() then says how far they went.
    char* room_for(size_t size) {
        if (bytes_.size() - used_ < size) bytes_.resize(2 * used_ + size);
        return bytes_.data() + used_;
    }
    void wrote_until(const char* end) { used_ = static_cast<size_t>(end - bytes_.data()); }

    void number(uint64_t value) { wrote_until(put_varint(room_for(max_varint_bytes), value)); }

    template <std::unsigned_integral T>
    void field(T value) {
        number(value);
    }
    template <std::signed_integral T>
    void field(T value) {
        number(zigzag(value));
    }
    void field(double value) { number(std::bit_cast<uint64_t>(value)); }
    void field(const std::string& text) { field(std::string_view{text}); }
    void field(std::string_view text) {
        number(text.size());
        used_ += text.copy(room_for(text.size()), text.size());
    }
    template <class Enum>
    void choice(Enum value, size_t /*choices*/) {
        number(static_cast<uint64_t>(value));
    }
    template <class T>
    void field(const std::vector<T>& items) {
        number(items.size());
        for (const T& item : items) field(item);
    }
    template <class Key, class Value>
    void field(const std::map<Key, Value>& entries) {
        number(entries.size());
        for (const auto& [key, value] : entries) (*this)(key, value);
    }
    template <class T>
    requires std::is_class_v<T>
    void field(const T& structure) { fields(*this, const_cast<T&>(structure)); }
    template <class... T>
    void operator()(const T&... values) {
        (field(values), ...);
    }

    std::string_view bytes() const { return {bytes_.data(), used_}; }
    void clear() { used_ = 0; }

private:
    std::string bytes_;
    size_t used_ = 0;
};

/// Throws Malformed where the bytes end early or a value is out of range, and PastLimit for a long list or text.
class Decoder {
public:
    Decoder() = default;
    explicit Decoder(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    size_t left() const { return static_cast<size_t>(end_ - next_); }

    uint8_t byte() {
        if (next_ == end_) malformed("a column ends early");
        return static_cast<uint8_t>(*next_++);
    }
    uint64_t number() {
        uint64_t value = byte();
        if (value < 0x80) [[likely]] {
            return value;
        }
        value &= 0x7f;
        for (unsigned shift = 7; shift < 64; shift += 7) {
            const uint64_t part = byte();
            value |= (part & 0x7f) << shift;
            if (part < 0x80) return value;
        }
        malformed("a number is too long");
    }
    /// How many items follow. Each takes a byte at least.
    size_t length(const InputLimit& limit) {
        const uint64_t length = number();
        if (length > left()) malformed("a list is longer than its column");
        limit.check(length);
        return length;
    }
    std::string_view take(uint64_t size) {
        if (size > left()) malformed("a column ends early");
        next_ += size;
        return {next_ - size, size};
    }

    template <std::unsigned_integral T>
    void field(T& value) {
        const uint64_t wide = number();
        if (wide > std::numeric_limits<T>::max()) malformed("a number is out of range");
        value = static_cast<T>(wide);
    }
    template <std::signed_integral T>
    void field(T& value) {
        const int64_t wide = unzigzag(number());
        value = static_cast<T>(wide);
        if (value != wide) malformed("a number is out of range");
    }
    void field(double& value) { value = std::bit_cast<double>(number()); }
    void field(std::string& text) { text = take(length(limits::name_bytes)); }
    template <class Enum>
    void choice(Enum& value, size_t choices) {
        const uint64_t wide = number();
        if (wide >= choices) malformed("a choice is out of range");
        value = static_cast<Enum>(wide);
    }
    template <class T>
    void field(std::vector<T>& items) {
        items.clear();
        const InputLimit& limit = std::same_as<T, Shape> ? limits::step_events : limits::entries;
        for (size_t count = length(limit); count != 0; --count) field(items.emplace_back());
    }
    template <class Key, class Value>
    void field(std::map<Key, Value>& entries) {
        entries.clear();
        for (size_t count = length(limits::entries); count != 0; --count) {
            Key key;
            field(key);
            field(entries[std::move(key)]);
        }
    }
    template <class T>
    requires std::is_class_v<T>
    void field(T& structure) { fields(*this, structure); }
    template <class... T>
    void operator()(T&... values) {
        (field(values), ...);
    }

private:
    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

inline uint32_t checked(uint64_t index, size_t size) {
    if (index >= size) malformed("an index is out of range");
    return static_cast<uint32_t>(index);
}

inline int64_t shifted(int64_t base_ns, int64_t by_ns) {
    // Wide enough for Unix time, and narrow enough that the difference of two times never overflows.
    constexpr int64_t farthest_ns = INT64_MAX / 2;
    int64_t time_ns = 0;
    if (__builtin_add_overflow(base_ns, by_ns, &time_ns) || time_ns > farthest_ns || time_ns < -farthest_ns) {
        malformed("a time is out of range");
    }
    return time_ns;
}

inline int64_t read_time(Decoder& in, int64_t base_ns) { return shifted(base_ns, unzigzag(in.number())); }

}  // namespace ptk::recording
