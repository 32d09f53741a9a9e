// This process's segment: making it, handing out its space, and moving it from private to shared memory.
//
// A move keeps every offset. The old mapping stays, since other threads may still be writing to it: each copies its
// own totals again when it next records (threads.hpp), so nothing is lost.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/segment/layout.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// Takes the segment's folder and names from the environment: at load, and again when the host asks to share.
void read_segment_settings();

/// Makes the segment on first use. Null if there is no memory for one.
SegmentHeader* segment(const RegistryLock& lock);

/// The current segment, or null. It takes no lock.
SegmentHeader* segment_if_made();

template <class T>
T* at_offset(SegmentHeader* segment, uint64_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(segment) + offset);
}

/// Zeroed words for the totals of thread `owner`, of which the first `used_bytes` may be touched. Returns their offset,
/// or 0. If shared memory is full, the words are private memory that readers cannot see, and a loss is counted.
uint64_t allocate_totals(const RegistryLock& lock, uint32_t owner, size_t bytes, size_t used_bytes);

/// Lets more of what allocate_totals() returned be touched.
bool use_more_totals(const RegistryLock& lock, uint64_t offset, size_t used_bytes);

/// Copies the totals of thread `owner` from an earlier segment to the current one.
void copy_totals(const RegistryLock& lock, uint32_t owner, SegmentHeader* from);

/// Zeroed, backed memory for a ring. It is not copied when the segment moves. Returns its offset, or 0.
uint64_t allocate_events(const RegistryLock& lock, size_t bytes);

/// Shows readers the part of the process's table that they have not yet seen.
void publish_table(const RegistryLock& lock);

/// Declares that this process measures these lines and counts, so that a report shows 0 for one that never occurs, and
/// not "not measured".
void declare_measured(const RegistryLock& lock, uint64_t lines, uint64_t counts);

/// Moves to shared memory, if it is not there yet. Returns 0 or an errno.
int share_segment(const RegistryLock& lock);
/// Whether the folder was full when that was last tried, a while ago.
bool is_time_to_share_again();

/// In a forked child: drops the parent's mapping.
void forget_segment();

/// In a forked child that records nothing: replaces the parent's mapping with private zeros at the same addresses.
void blank_segment();

}  // namespace ptk::runtime
