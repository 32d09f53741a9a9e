// The segment: where one copy of the runtime keeps all its telemetry. This header is its specification.
//
//   0             table_offset            then, in the order of first use
//   | SegmentHeader | table of definitions | a thread's slots | a ring | another thread's slots | ...
//
// The mapping is sparse: only what the header leads to is backed by memory. Offsets count from its start.
//
//   table   Names and descriptions, append-only (definitions.hpp).
//   slots   A thread's totals, as 64-bit words. Slot 0 takes what has nowhere to go, the next are the counts.
//   blocks  A thread's part of a histogram or a read tracker, found through a slot; and the gauges (totals.hpp).
//   ring    A thread's events (ring.hpp, records.hpp).
//
// The engine is the only writer, and knows nothing of readers. A reader trusts no offset, size or index in here.
// A shared segment is a file on which the writer's mapping holds an exclusive flock: a reader that can take the lock
// knows that the process has gone, whatever its pid or namespace.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/vocabulary.hpp"

namespace ptk {

inline constexpr uint64_t segment_magic = 0x0a4745534b545089;  // "\x89PTKSEG\n"
inline constexpr uint32_t segment_version = 1;

/// A shared segment is named <prefix><run>-<pid>-<nonce><suffix>, where <run> is PERTOKEN_PRIVATE_RUN and may be empty.
/// One that could not be made leaves an empty file with <failed suffix><errno> instead.
inline constexpr std::string_view segment_prefix = "pertoken-";
inline constexpr std::string_view segment_suffix = ".segment";
inline constexpr std::string_view segment_failed_suffix = ".failed-";
/// Under `pertoken run`, a program leaves links to its executable, named <prefix><run>-<hash><one of these>, so that an
/// empty report can be explained: when it loads a probe; and when it ends with an engine loaded and nothing recorded,
/// either with none of the probe's hooks called or with some.
inline constexpr std::string_view loaded_probe_suffix = ".program";
inline constexpr std::string_view no_hook_called_suffix = ".unhooked";
inline constexpr std::string_view no_model_ran_suffix = ".unused";

inline constexpr size_t max_table_bytes = size_t{16} << 20;
inline constexpr uint32_t max_sites = 1 << 17;
inline constexpr uint32_t max_lanes = 4096;
inline constexpr uint32_t max_queues = 4096;
inline constexpr uint32_t max_trackers = 4096;
inline constexpr uint32_t max_threads = 2048;
inline constexpr uint32_t max_slots = 32768;
inline constexpr uint32_t max_gauges = 16384;
inline constexpr uint32_t max_histograms = 4096;
/// Later lanes share one series of each step metric, so that they cannot use up the engine's own.
inline constexpr uint32_t max_metric_lanes = 255;
inline constexpr uint32_t max_losses = 31;
static_assert(loss_count <= max_losses);

/// A block of slots and a ring. When its thread ends, it passes to the next new thread with its contents.
struct ThreadEntry {
    uint64_t slots_offset;  ///< fixed before `thread_count` covers this entry
    uint64_t ring_offset;   ///< of a RingHeader; 0 until the first event, then release-stored
    uint64_t tid;           ///< the latest owner
};

struct SegmentHeader {
    // Written once, before the file gets its name.
    uint64_t magic;
    uint32_t version;
    uint32_t clock;  ///< a ClockSource
    uint64_t bytes;
    uint64_t table_offset;
    uint64_t table_capacity;
    uint64_t process_key;  ///< equal in all segments of one process, and different in any other process's
    int64_t start_unix_ns;
    uint64_t pid;
    std::array<char, 64> program;
    std::array<char, 64> service;  ///< what the operator calls it, or empty

    // Written under the runtime's registry lock, and release-stored after what they cover.
    uint64_t table_bytes;
    uint64_t thread_count;
    uint64_t slot_count;  ///< slots that are backed by memory in every thread's block
    uint64_t gauges_offset;
    uint64_t gauge_count;
    uint64_t measured_lines;   ///< lines that a probe watches, so that no span means no time
    uint64_t measured_counts;  ///< likewise, by count id

    // Raised by any thread.
    std::array<uint64_t, max_losses> losses;

    /// Nothing lies past this, so a reader need map no more. Stored before any offset below it; 0 if it is not known.
    uint64_t used_bytes;

    std::array<ThreadEntry, max_threads> threads;
};
static_assert(sizeof(ThreadEntry) == 24);
static_assert(sizeof(SegmentHeader) == 504 + sizeof(ThreadEntry) * max_threads);

}  // namespace ptk
