// The segment's table: an append-only series of definitions, each a type, an id, some numbers and some texts.
//
//   DefinitionHeader | int64 numbers | for each text, a uint32 length and its bytes | zeros up to a multiple of 8
//
// Ids count from 1 within each type. A reader passes over types that it does not know.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ptk {

enum class DefinitionType : uint16_t {
    site = 1,      ///< numbers: line, layer or -1; texts: name, tensor, weight, data type
    lane,          ///< numbers: role; texts: model. Stated again when the role changes
    group,         ///< id: a lane; numbers: rank; texts: group
    setting,       ///< id: a lane; texts: name, value. The last one stands
    count,         ///< texts: name. Its count id follows the fixed ones
    queue,         ///< texts: device, queue
    note,          ///< texts: something that the report must tell the user
    family,        ///< numbers: MetricKind, then any bounds; texts: name, help, unit
    series,        ///< numbers: family, slot or gauge index, handle; texts: each label's name and value, sorted by name
    decision,      ///< numbers: the pid that made it, whether it has a score, the score's bits; texts: pass, subject,
                   ///< choice
    read_tracker,  ///< numbers: slot, layers; texts: name, then each kind's
};
inline constexpr size_t max_definition_types = 32;
inline constexpr size_t max_text_bytes = 1024;
inline constexpr size_t max_definition_fields = 255;

struct DefinitionHeader {
    uint32_t bytes;
    uint32_t id;
    DefinitionType type;
    uint8_t numbers;
    uint8_t texts;
    uint32_t unused;
};
static_assert(sizeof(DefinitionHeader) == 16);

/// A definition to write.
struct DefinitionFields {
    DefinitionType type;
    std::span<const int64_t> numbers;
    std::span<const std::string_view> texts;
};

/// The part of `text` that a definition keeps: at most max_text_bytes, cut between characters.
std::string_view truncated_text(std::string_view text);

size_t encoded_size(const DefinitionFields& fields);
void encode_definition(const DefinitionFields& fields, uint32_t id, std::byte* out);

/// A view of one definition. A field that is not there reads as 0 or as empty.
class Definition {
public:
    /// Parses the definition that `bytes` starts with. False if it is cut off or malformed.
    static bool parse(std::span<const std::byte> bytes, Definition& out);

    DefinitionType type() const { return header_.type; }
    uint32_t id() const { return header_.id; }
    size_t bytes() const { return header_.bytes; }
    size_t number_count() const { return header_.numbers; }
    size_t text_count() const { return header_.texts; }
    int64_t number(size_t index) const;
    std::string_view text(size_t index) const;

private:
    DefinitionHeader header_{};
    const std::byte* body_ = nullptr;
};

/// Calls `visit` for each definition of a table, and returns how many bytes were well formed.
template <class Visit>
size_t for_each_definition(std::span<const std::byte> table, Visit&& visit) {
    size_t at = 0;
    for (Definition definition; Definition::parse(table.subspan(at), definition); at += definition.bytes()) {
        visit(definition);
    }
    return at;
}

}  // namespace ptk
