// The .ptk file. This header is its specification; integers outside the frames are little-endian.
//
//   file    magic (8 bytes) | version (uint32) | chunk...
//   chunk   frame size (uint32) | one zstd frame, with its content size and checksum
//   frame   the size of each column (varints) | the columns
//
// A chunk holds whole steps and the catalog entries that they are the first to need, so a file that is cut anywhere
// opens up to its last whole chunk. Numbers are varints, signed ones zigzag; a text is its length and its bytes. An
// optional index is stored plus one, and an optional time as a flag and then the time.
//
// The `catalog` and `main` columns are series of messages, laid out by fields.hpp and writer.cpp. The events of a
// message are in the other columns, where like values stand together and compress well.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ptk::recording {

inline constexpr std::string_view magic{"\x89PTK\r\n\x1a\n", 8};
inline constexpr uint32_t version = 1;
inline constexpr size_t header_bytes = magic.size() + sizeof(uint32_t);

/// Before and after compression.
inline constexpr size_t max_chunk_bytes = size_t{256} << 20;

enum Column : uint8_t {
    catalog_column,
    main_column,
    site_column,       ///< the difference from the site of the event before
    structure_column,  ///< track << 3 | has a detail << 2 | flags, then the shape
    gap_column,        ///< its begin, less the end of the event before (or the time that its message gives)
    low_column,        ///< the low byte of its duration, which is mostly noise
    high_column,       ///< the rest of its duration
    detail_column,     ///< its detail, with times relative to its begin
    column_count,
};

enum class Message : uint8_t {
    process = 1,  ///< these five: an index, which revises an entry or appends one, and the entry
    lane,
    track,
    site,
    count,
    unix_offset,
    step,
    unattributed,
    summary,
    end,  ///< the writer finished; a file without it was cut off, or is still being written
};

}  // namespace ptk::recording
