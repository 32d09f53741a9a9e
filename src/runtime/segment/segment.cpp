#include "runtime/segment/segment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "core/base/atomics.hpp"
#include "core/base/vec.hpp"
#include "core/platform/platform.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/mapping.hpp"
#include "runtime/segment/table.hpp"

namespace ptk::runtime {
namespace {

struct Totals {
    uint64_t offset;
    size_t used_bytes;
    uint32_t owner;
};

constinit Mapping mapping;
/// In a forked child, the blanked addresses of the parent's mapping.
constinit Mapping inherited;
constinit decltype(SegmentHeader::service) service{};
constinit SegmentHeader* current = nullptr;
constinit bool gave_up = false;
/// When to try again to share a segment that found no room, or 0.
constinit int64_t retry_ns = 0;
constinit size_t next_offset = 0;
constinit size_t event_bytes = 0;
constinit Vec<Totals> all_totals;
constinit uint64_t measured_lines = 0;
constinit uint64_t measured_counts = 0;

size_t header_bytes() { return round_to_pages(sizeof(SegmentHeader)); }
size_t table_capacity(const Mapping& memory) { return round_to_pages(std::min(memory.bytes() / 8, max_table_bytes)); }
SegmentHeader* header_of(const Mapping& memory) { return reinterpret_cast<SegmentHeader*>(memory.base()); }

void copy_words(SegmentHeader* from, SegmentHeader* to, const Totals& totals) {
    const auto* source = at_offset<uint64_t>(from, totals.offset);
    auto* target = at_offset<uint64_t>(to, totals.offset);
    for (size_t i = 0; i < totals.used_bytes / sizeof(uint64_t); ++i) store_relaxed(target[i], load_relaxed(source[i]));
}

bool copy_table(const RegistryLock& lock, const Mapping& memory) {
    SegmentHeader* header = header_of(memory);
    const std::span<const std::byte> table = table_bytes(lock);
    const size_t shown = header->table_bytes;
    if (table.size() == shown) return true;
    if (table.size() > header->table_capacity) return false;
    const size_t backed = round_to_pages(shown);
    const size_t needed = round_to_pages(table.size());
    if (needed > backed && !memory.back(header->table_offset + backed, needed - backed)) return false;
    std::memcpy(at_offset<std::byte>(header, header->table_offset + shown), table.data() + shown, table.size() - shown);
    store_release(header->table_bytes, table.size());
    return true;
}

/// Writes the header and the table, and whatever the current segment holds. Returns 0 or an errno.
int fill(const RegistryLock& lock, const Mapping& memory) {
    const size_t opened = std::max(next_offset, header_bytes() + table_capacity(memory));
    if (!memory.open(0, opened) || !memory.back(0, header_bytes())) return errno;
    SegmentHeader* header = header_of(memory);
    header->magic = segment_magic;
    header->version = segment_version;
    header->clock = static_cast<uint32_t>(clock_source);
    header->bytes = memory.bytes();
    header->used_bytes = opened;
    header->table_offset = header_bytes();
    header->table_capacity = table_capacity(memory);
    header->process_key = platform::process_key();
    header->start_unix_ns = current != nullptr ? current->start_unix_ns : unix_ns();
    header->pid = static_cast<uint64_t>(getpid());
    std::snprintf(header->program.data(), header->program.size(), "%s", platform::program_name());
    header->service = service;
    header->measured_lines = measured_lines;
    header->measured_counts = measured_counts;
    if (!copy_table(lock, memory) && memory.is_file()) return ENOSPC;
    if (current == nullptr) return 0;

    for (const Totals& totals : all_totals) {
        if (!memory.back(totals.offset, totals.used_bytes)) return errno;
        copy_words(current, header, totals);
    }
    header->thread_count = current->thread_count;
    header->slot_count = current->slot_count;
    header->gauges_offset = current->gauges_offset;
    header->gauge_count = current->gauge_count;
    for (size_t i = 0; i < header->thread_count; ++i) {
        header->threads[i] = {current->threads[i].slots_offset, 0, current->threads[i].tid};
    }
    return 0;
}

int switch_to_new(const RegistryLock& lock, bool shared) {
    // Signals are blocked, because a child forked by a signal handler now would go on writing the parent's file.
    const SignalsHeld held;
    const size_t bytes = current != nullptr ? mapping.bytes() : Mapping::preferred_bytes();
    Mapping memory;
    int error = shared ? memory.map_file(bytes) : memory.map_private(bytes);
    if (error == 0) error = fill(lock, memory);
    if (error == 0 && shared) error = memory.publish();
    constexpr int64_t retry_after_ns = 1'000'000'000;
    if (shared) store_relaxed(retry_ns, error == ENOSPC ? monotonic_ns() + retry_after_ns : 0);
    if (error != 0) {
        memory.abandon(error);
        return error;
    }
    mapping = memory;
    next_offset = std::max(next_offset, header_bytes() + table_capacity(memory));
    __atomic_store_n(&current, header_of(memory), __ATOMIC_SEQ_CST);
    for (size_t loss = 0; loss < loss_count; ++loss) lose(static_cast<Loss>(loss), 0);
    return 0;
}

/// The offset of `bytes` more addressable bytes, or 0. The caller advances next_offset if it keeps them.
uint64_t open_next(const RegistryLock& lock, size_t bytes) {
    if (segment(lock) == nullptr || bytes > mapping.bytes() - next_offset) return 0;
    if (!mapping.open(next_offset, bytes)) return 0;
    store_release(current->used_bytes, next_offset + bytes);
    return next_offset;
}

bool back_totals(uint64_t offset, size_t bytes) {
    if (mapping.back(offset, bytes)) return true;
    lose(Loss::segment_full);
    return mapping.make_private(offset, bytes);
}

}  // namespace

void read_segment_settings() {
    read_mapping_settings();
    for (const char* variable : {"OTEL_SERVICE_NAME", "PERTOKEN_SERVICE"}) {
        const char* name = platform::environment(variable);
        if (*name != '\0') std::snprintf(service.data(), service.size(), "%s", name);
    }
}

SegmentHeader* segment(const RegistryLock& lock) {
    if (current != nullptr || gave_up) return current;
    if (settings.share) {
        if (switch_to_new(lock, true) == 0) return current;
        lose(Loss::segment_full);
    }
    gave_up = switch_to_new(lock, false) != 0;
    return current;
}

SegmentHeader* segment_if_made() { return __atomic_load_n(&current, __ATOMIC_SEQ_CST); }

uint64_t allocate_totals(const RegistryLock& lock, uint32_t owner, size_t bytes, size_t used_bytes) {
    const Totals totals{open_next(lock, round_to_pages(bytes)), round_to_pages(used_bytes), owner};
    if (totals.offset == 0 || !back_totals(totals.offset, totals.used_bytes) || !all_totals.push(totals)) return 0;
    next_offset += round_to_pages(bytes);
    return totals.offset;
}

bool use_more_totals(const RegistryLock& /*lock*/, uint64_t offset, size_t used_bytes) {
    Totals& totals = *std::lower_bound(all_totals.begin(), all_totals.end(), offset,
                                       [](const Totals& each, uint64_t sought) { return each.offset < sought; });
    const size_t needed = round_to_pages(used_bytes);
    if (needed <= totals.used_bytes) return true;
    if (!back_totals(offset + totals.used_bytes, needed - totals.used_bytes)) return false;
    totals.used_bytes = needed;
    return true;
}

void copy_totals(const RegistryLock& /*lock*/, uint32_t owner, SegmentHeader* from) {
    for (const Totals& totals : all_totals) {
        if (totals.owner == owner) copy_words(from, current, totals);
    }
}

uint64_t allocate_events(const RegistryLock& lock, size_t bytes) {
    bytes = round_to_pages(bytes);
    // Rings are limited so that they leave room for names and totals in the segment, and for the host in the folder.
    if (event_bytes + bytes > mapping.bytes() / 8 * 3 || bytes > mapping.free_bytes() / 2) return 0;
    const uint64_t offset = open_next(lock, bytes);
    if (offset == 0 || !mapping.back(offset, bytes)) return 0;
    next_offset += bytes;
    event_bytes += bytes;
    return offset;
}

void publish_table(const RegistryLock& lock) {
    if (segment(lock) != nullptr && !copy_table(lock, mapping)) lose(Loss::segment_full);
}

void declare_measured(const RegistryLock& lock, uint64_t lines, uint64_t counts) {
    measured_lines |= lines;
    measured_counts |= counts;
    if (SegmentHeader* header = segment(lock)) {
        store_release(header->measured_lines, measured_lines);
        store_release(header->measured_counts, measured_counts);
    }
}

int share_segment(const RegistryLock& lock) {
    settings.share = true;
    if (mapping.is_file()) return 0;
    read_segment_settings();
    return switch_to_new(lock, true);
}

bool is_time_to_share_again() {
    const int64_t due_ns = load_relaxed(retry_ns);
    return due_ns != 0 && monotonic_ns() >= due_ns;
}

void forget_segment() {
    if (current != nullptr) {
        inherited.unmap();
        // The old addresses stay mapped: the fork may have come from a signal handler, and the call that it interrupted
        // will go on writing to them.
        mapping.blank(next_offset);
        inherited = std::exchange(mapping, {});
    }
    current = nullptr;
    gave_up = false;
    retry_ns = 0;
    next_offset = 0;
    event_bytes = 0;
    all_totals.clear();
}

void blank_segment() { mapping.blank(mapping.bytes()); }

}  // namespace ptk::runtime
