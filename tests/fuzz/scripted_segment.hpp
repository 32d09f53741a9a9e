// A small segment in a file, which a script writes as an engine would, or as no engine would.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <string>

#include "core/segment/definitions.hpp"
#include "core/segment/layout.hpp"
#include "core/segment/records.hpp"
#include "fuzz/harness.hpp"

namespace ptk::fuzz {

class ScriptedSegment {
public:
    struct Ring {
        RingHeader header;
        std::array<Record, 256> records;
    };
    struct Layout {
        SegmentHeader header;
        std::array<std::byte, 8192> table;
        std::array<Ring, 3> rings;
        std::array<uint64_t, 16> gauges;
        std::array<uint64_t, 8192> totals;
    };
    static constexpr size_t slot_count = 32;

    explicit ScriptedSegment(const std::string& name) : path_(scratch_file(name, "")) {
        std::FILE* file = std::fopen(path_.c_str(), "r+");
        require(file != nullptr && ftruncate(fileno(file), sizeof(Layout)) == 0, "there is room for a segment");
        void* memory = mmap(nullptr, sizeof(Layout), PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
        std::fclose(file);
        layout_ = static_cast<Layout*>(memory);
        SegmentHeader& header = layout_->header;
        header.magic = segment_magic;
        header.version = segment_version;
        header.bytes = sizeof(Layout);
        header.table_offset = offsetof(Layout, table);
        header.program = {"engine"};
        header.thread_count = layout_->rings.size();
        header.slot_count = slot_count;
        header.gauges_offset = offsetof(Layout, gauges);
        header.gauge_count = layout_->gauges.size();
        for (size_t i = 0; i < header.thread_count; ++i) {
            header.threads[i] = {offsetof(Layout, totals) + i * slot_count * sizeof(uint64_t),
                                 offsetof(Layout, rings) + i * sizeof(Ring), i + 1};
            // The later ones are soon overrun.
            layout_->rings[i].header.capacity = layout_->rings[i].records.size() >> (2 * i);
        }
    }
    ScriptedSegment(const ScriptedSegment&) = delete;
    ScriptedSegment& operator=(const ScriptedSegment&) = delete;
    ~ScriptedSegment() { munmap(layout_, sizeof(Layout)); }

    const std::string& path() const { return path_; }

    void define(const DefinitionFields& fields, uint32_t id) {
        if (table_bytes_ + encoded_size(fields) > layout_->table.size()) return;
        encode_definition(fields, id, &layout_->table[table_bytes_]);
        layout_->header.table_bytes = table_bytes_ += encoded_size(fields);
    }
    void write(size_t thread, const Record& record) {
        const size_t index = thread % layout_->rings.size();
        Ring& ring = layout_->rings[index];
        ring.records[ring.header.head++ % (ring.records.size() >> (2 * index))] = record;
    }
    /// Sets any word, by its distance from one of the parts.
    void poke(size_t part, size_t word, uint64_t value) {
        constexpr std::array starts{offsetof(Layout, header), offsetof(Layout, table), offsetof(Layout, rings),
                                    offsetof(Layout, gauges), offsetof(Layout, totals)};
        const size_t at = (starts[part % starts.size()] / sizeof value + word) % (sizeof(Layout) / sizeof value);
        reinterpret_cast<uint64_t*>(layout_)[at] = value;
    }

private:
    std::string path_;
    Layout* layout_ = nullptr;
    size_t table_bytes_ = 0;
};

}  // namespace ptk::fuzz
