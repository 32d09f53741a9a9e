#include "core/segment/definitions.hpp"

#include <cstring>

namespace ptk {
namespace {

template <class T>
T read_at(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

std::byte* put(std::byte* out, const void* data, size_t bytes) {
    if (bytes != 0) std::memcpy(out, data, bytes);
    return out + bytes;
}

}  // namespace

std::string_view truncated_text(std::string_view text) {
    if (text.size() <= max_text_bytes) return text;
    size_t size = max_text_bytes;
    while (size > max_text_bytes - 3 && (static_cast<unsigned char>(text[size]) & 0xc0) == 0x80) --size;
    return {text.data(), size};
}

size_t encoded_size(const DefinitionFields& fields) {
    size_t bytes = sizeof(DefinitionHeader) + fields.numbers.size_bytes();
    for (const std::string_view text : fields.texts) bytes += sizeof(uint32_t) + truncated_text(text).size();
    return (bytes + 7) & ~size_t{7};
}

void encode_definition(const DefinitionFields& fields, uint32_t id, std::byte* out) {
    const DefinitionHeader header{
        static_cast<uint32_t>(encoded_size(fields)), id, fields.type, static_cast<uint8_t>(fields.numbers.size()),
        static_cast<uint8_t>(fields.texts.size()),   0};
    std::memset(out, 0, header.bytes);
    out = put(out, &header, sizeof header);
    out = put(out, fields.numbers.data(), fields.numbers.size_bytes());
    for (const std::string_view whole : fields.texts) {
        const std::string_view text = truncated_text(whole);
        const auto length = static_cast<uint32_t>(text.size());
        out = put(put(out, &length, sizeof length), text.data(), length);
    }
}

bool Definition::parse(std::span<const std::byte> bytes, Definition& out) {
    if (bytes.size() < sizeof(DefinitionHeader)) return false;
    const auto header = read_at<DefinitionHeader>(bytes.data());
    if (header.bytes > bytes.size()) return false;
    size_t at = sizeof header + header.numbers * sizeof(int64_t);
    for (size_t i = 0; i < header.texts; ++i) {
        if (at + sizeof(uint32_t) > header.bytes) return false;
        const size_t length = read_at<uint32_t>(bytes.data() + at);
        if (length > max_text_bytes) return false;
        at += sizeof(uint32_t) + length;
    }
    if (at > header.bytes) return false;
    out.header_ = header;
    out.body_ = bytes.data() + sizeof header;
    return true;
}

int64_t Definition::number(size_t index) const {
    return index < header_.numbers ? read_at<int64_t>(body_ + index * sizeof(int64_t)) : 0;
}

std::string_view Definition::text(size_t index) const {
    if (index >= header_.texts) return {};
    const std::byte* at = body_ + header_.numbers * sizeof(int64_t);
    for (size_t i = 0; i < index; ++i) at += sizeof(uint32_t) + read_at<uint32_t>(at);
    return {reinterpret_cast<const char*>(at + sizeof(uint32_t)), read_at<uint32_t>(at)};
}

}  // namespace ptk
