// The .ptk file. This header is its specification; integers outside the frames are little-endian.
//
//   file     magic (8 bytes) | version (uint32) | chunk...
//   chunk    its size (uint32) | one zstd frame, with its content size and checksum | perhaps a skippable frame
//   frame    the number of columns | the size of each | the columns
//   message  its kind | its size | its fields
//
// A chunk holds whole steps and the catalog entries that they are the first to need, so a file that is cut anywhere
// opens up to its last whole chunk. Numbers are varints, signed ones zigzag; a text is its length and its bytes. An
// optional index is stored plus one, and an optional time as a flag and then the time.
//
// The `catalog` and `main` columns are series of messages, laid out by fields.hpp and writer.cpp. The events of a
// message are in the other columns, where like values stand together and compress well.
//
// Every release reads every older file. A release may add these under the same version, and an older one then shows
// the rest and says that it passed over something:
//
//   a kind of message   Its data is in its own fields or in new columns, never in those below. It adds no entry to the
//                       catalog's lists, and leaves alone the time that the next step is relative to.
//   a column            It comes last. New facts about events, shapes, details or marks go in one.
//   a field             It comes last in its message, and is read only where the message goes on. So a new kind of
//                       metric, or a new fact about one, is a list at the end of the summary.
//   a line              The file names its lines. An older release takes an unknown one for `host`.
//   a phase, a role     They are numbered on. An older release takes them for `other` and `main`.
//
// Counts, losses and facts go by name, and unknown kinds of mark are ignored, so new ones need nothing. Any other
// change raises the version, and an older release then refuses the file. That includes a change to a histogram's
// buckets, or to what a kind of mark's values mean.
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
/// A chunk unpacks to at most this many times its size. The writer pads one that packs better.
inline constexpr size_t max_expansion = 32;
/// Sets of lines are stored as bits.
inline constexpr size_t max_lines = 64;
/// Of a line, a phase, a role, or a kind of mark or message.
inline constexpr size_t max_choices = 256;

enum Column : uint8_t {
    catalog_column,
    main_column,
    site_column,       ///< the difference from the site of the event before
    structure_column,  ///< track << 3 | has a detail << 2 | flags, then the shape
    gap_column,        ///< its begin, less the end of the event before (or the time that its message gives)
    low_column,        ///< the low byte of its duration, which is mostly noise
    high_column,       ///< the rest of its duration
    detail_column,     ///< its detail, with times relative to its begin
    barrier_column,    ///< its barrier_share. A chunk in which none has one leaves this column out
    column_count,
};

enum class Message : uint8_t {
    line = 1,  ///< these six: an index, which appends an entry or revises a process or a lane, and the entry
    count,     ///< a line or a count is its name, and all other messages give it by its index here
    process,
    lane,
    track,
    site,
    unix_offset,
    step,
    unattributed,
    summary,
    end,  ///< the writer finished; a file without it was cut off, or is still being written
};

}  // namespace ptk::recording
