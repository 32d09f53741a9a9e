// Finds the pointers through which a loaded 64-bit Mach-O image calls other libraries. It uses no header of Apple's, so
// that it is tested on real images on any system.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ptk::probe::macho {

struct Header {
    std::array<uint32_t, 4> kind;
    uint32_t commands;
    uint32_t command_bytes;
    uint32_t flags;
    uint32_t reserved;
};

struct Command {
    enum Kind : uint32_t {
        symbols = 0x2,
        dynamic_symbols = 0xb,
        segment = 0x19
    } kind;  // NOLINT(performance-enum-size)
    uint32_t bytes;
};

struct Section {
    std::array<char, 32> names;
    uint64_t address;
    uint64_t bytes;
    std::array<uint32_t, 4> in_file;
    uint32_t flags;
    uint32_t first_indirect;
    std::array<uint32_t, 2> reserved;

    bool holds_imports() const { return (flags & 0xff) == 6 || (flags & 0xff) == 7; }
};

struct Segment : Command {
    std::array<char, 16> name;
    uint64_t address;
    uint64_t memory_bytes;
    uint64_t offset;
    uint64_t file_bytes;
    std::array<uint32_t, 2> protections;
    uint32_t section_count;
    uint32_t flags;

    bool is(std::string_view wanted) const { return name.back() == '\0' && name.data() == wanted; }
    std::span<const Section> sections() const { return {reinterpret_cast<const Section*>(this + 1), section_count}; }
    bool is_read_only_once_bound() const { return (flags & 0x10) != 0; }
};

struct SymbolTable : Command {
    uint32_t offset;
    uint32_t count;
    uint32_t names_offset;
};

struct DynamicSymbolTable : Command {
    std::array<uint32_t, 12> others;
    uint32_t indirect_offset;
};

struct Symbol {
    uint32_t name;
    uint8_t type;
    std::array<uint8_t, 11> rest;

    bool is_undefined() const { return (type & 0x0e) == 0; }
};

template <class Visit>
void for_each_command(const Header& image, Visit visit) {
    const auto* at = reinterpret_cast<const std::byte*>(&image + 1);
    for (uint32_t i = 0; i < image.commands; ++i) {
        const auto& command = *reinterpret_cast<const Command*>(at);
        visit(command);
        at += command.bytes;
    }
}

/// For a library, whose addresses count from its header. The name must be shorter than 16 bytes.
template <class Item>
std::span<const Item> section_of(const Header& library, std::string_view name) {
    std::span<const Item> found;
    for_each_command(library, [&](const Command& command) {
        if (command.kind != Command::segment) return;
        for (const Section& section : static_cast<const Segment&>(command).sections()) {
            if (section.names[15] != '\0' || section.names.data() != name) continue;
            found = {reinterpret_cast<const Item*>(reinterpret_cast<const std::byte*>(&library) + section.address),
                     section.bytes / sizeof(Item)};
        }
    });
    return found;
}

struct Import {
    std::string_view symbol;  ///< without its first underscore
    void** pointer;
    bool is_read_only;
};

/// `slide` is what was added to the image's addresses.
template <class Visit>
void for_each_import(const Header& image, uintptr_t slide, Visit visit) {
    uintptr_t file = 0;
    const SymbolTable* table = nullptr;
    const DynamicSymbolTable* dynamic = nullptr;
    for_each_command(image, [&](const Command& command) {
        if (command.kind == Command::symbols) table = static_cast<const SymbolTable*>(&command);
        if (command.kind == Command::dynamic_symbols) dynamic = static_cast<const DynamicSymbolTable*>(&command);
        if (command.kind != Command::segment) return;
        const auto& segment = static_cast<const Segment&>(command);
        if (segment.is("__LINKEDIT")) file = slide + segment.address - segment.offset;
    });
    if (file == 0 || table == nullptr || dynamic == nullptr) return;
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const auto* symbols = reinterpret_cast<const Symbol*>(file + table->offset);
    const auto* names = reinterpret_cast<const char*>(file + table->names_offset);
    const auto* indirect = reinterpret_cast<const uint32_t*>(file + dynamic->indirect_offset);
    for_each_command(image, [&](const Command& command) {
        if (command.kind != Command::segment) return;
        const auto& segment = static_cast<const Segment&>(command);
        for (const Section& section : segment.sections()) {
            auto** pointers = reinterpret_cast<void**>(slide + section.address);
            for (size_t i = 0; section.holds_imports() && i < section.bytes / sizeof(void*); ++i) {
                // The image's own pointers have indices past the table.
                const uint32_t index = indirect[section.first_indirect + i];
                if (index >= table->count || !symbols[index].is_undefined() || names[symbols[index].name] != '_')
                    continue;
                visit(Import{names + symbols[index].name + 1, pointers + i, segment.is_read_only_once_bound()});
            }
        }
    });
    // NOLINTEND(performance-no-int-to-ptr)
}

}  // namespace ptk::probe::macho
