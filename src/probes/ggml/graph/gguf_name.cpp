#include "ggml/graph/gguf_name.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace ptk::ggml {
namespace {

constexpr uint32_t string_type = 8;
constexpr uint32_t array_type = 9;
/// By type. Those two have no fixed size.
constexpr std::array<uint8_t, 13> value_bytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

/// Past the end, it gives zeros and empty texts.
class Cursor {
public:
    explicit Cursor(std::string_view bytes) : rest_(bytes) {}

    bool at_end() const { return rest_.empty(); }

    std::string_view take(uint64_t size) {
        const bool whole = size <= rest_.size();
        const std::string_view taken{rest_.data(), whole ? size : 0};
        rest_.remove_prefix(whole ? size : rest_.size());
        return taken;
    }
    template <class Number>
    Number number() {
        Number value = 0;
        const std::string_view bytes = take(sizeof value);
        if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof value);
        return value;
    }
    std::string_view string() { return take(number<uint64_t>()); }

    /// Returns the value if it is one string.
    std::string_view value() {
        auto type = number<uint32_t>();
        if (type == string_type) return string();
        uint64_t count = 1;
        if (type == array_type) {
            type = number<uint32_t>();
            count = std::min<uint64_t>(number<uint64_t>(), rest_.size());
        }
        for (; type == string_type && count != 0 && !at_end(); --count) string();
        const bool known = type < value_bytes.size() && type != array_type;
        take(known ? count * value_bytes[type] : UINT64_MAX);
        return {};
    }

private:
    std::string_view rest_;
};

}  // namespace

void read_gguf_name(std::string_view start, Text& name) {
    Cursor cursor{start};
    if (cursor.take(gguf_magic.size()) != gguf_magic || cursor.number<uint32_t>() < 2) return;
    cursor.number<uint64_t>();
    std::string_view family;
    std::string_view size;
    for (auto keys = cursor.number<uint64_t>(); keys != 0 && !cursor.at_end(); --keys) {
        const std::string_view key = cursor.string();
        const std::string_view value = cursor.value();
        if (value.empty()) continue;
        if (key == "general.name") return static_cast<void>(name.add(value));
        if (key == "general.basename" || (key == "general.architecture" && family.empty())) family = value;
        if (key == "general.size_label") size = value;
    }
    name.add(family).add(family.empty() || size.empty() ? "" : " ").add(size);
}

}  // namespace ptk::ggml
