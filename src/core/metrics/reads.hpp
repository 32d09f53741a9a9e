// The read tracker's table, and how its reads look as events.
//
// Every event of a tracker has a site on the read line, with these fields:
//
//   name    one of the three below          tensor  the kind's name        layer  the layer
//   weight  the tracker's name              type    the source's name, or "" for a use
//
//   read_site_name   An interval in flight, from begin to finish. bytes: those actually read; item: the ticket's, or
//                    -1. It names the step that took the ticket, if that is still open when the read ends.
//   wait_site_name   A span on the waiting thread, with the ticket's item. A wait that did not block leaves none.
//   use_site_name    A MarkKind::item_used.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ptk {

inline constexpr std::string_view read_site_name = "read";
inline constexpr std::string_view wait_site_name = "wait for read";
inline constexpr std::string_view use_site_name = "use";

inline constexpr std::array<std::string_view, 3> read_source_names{"prefill", "demand", "prefetch"};
inline constexpr size_t read_source_count = read_source_names.size();
inline constexpr size_t max_read_kinds = 64;
inline constexpr size_t max_read_cells = 65536;  ///< of one tracker
/// of all named trackers together, which are the exported ones
inline constexpr size_t max_named_read_cells = 1 << 20;

/// A thread's part of a tracker is an array of these, by layer, then kind, then source.
struct ReadCell {
    uint64_t requested_reads = 0;
    uint64_t requested_bytes = 0;
    uint64_t completed_reads = 0;  ///< those that read what was asked for
    uint64_t failed_reads = 0;     ///< the others that ended
    uint64_t read_bytes = 0;
    uint64_t read_ns = 0;
    uint64_t longest_read_ns = 0;

    constexpr ReadCell& operator+=(const ReadCell& other);
    bool operator==(const ReadCell&) const = default;
};

struct ReadField {
    uint64_t ReadCell::*member;
    std::string_view name;
    std::string_view metric;
    std::string_view unit;
    std::string_view help;

    constexpr bool is_maximum() const { return member == &ReadCell::longest_read_ns; }
};

inline constexpr std::array<ReadField, 7> read_fields{{
    {&ReadCell::requested_reads, "requested_reads", "pertoken_requested_reads", "", "Reads that were asked for."},
    {&ReadCell::requested_bytes, "requested_bytes", "pertoken_requested_bytes", "bytes", "Bytes that were asked for."},
    {&ReadCell::completed_reads, "completed_reads", "pertoken_completed_reads", "",
     "Reads that got the bytes asked for."},
    {&ReadCell::failed_reads, "failed_reads", "pertoken_failed_reads", "",
     "Reads that ended with an error or with other than those bytes."},
    {&ReadCell::read_bytes, "read_bytes", "pertoken_read_bytes", "bytes", "Bytes actually read, short reads included."},
    {&ReadCell::read_ns, "read_ns", "pertoken_read_ns", "ns", "Time that reads took."},
    {&ReadCell::longest_read_ns, "longest_read_ns", "pertoken_longest_read_ns", "ns",
     "Time that the longest read took."},
}};

constexpr ReadCell& ReadCell::operator+=(const ReadCell& other) {
    requested_reads += other.requested_reads;
    requested_bytes += other.requested_bytes;
    completed_reads += other.completed_reads;
    failed_reads += other.failed_reads;
    read_bytes += other.read_bytes;
    read_ns += other.read_ns;
    if (other.longest_read_ns > longest_read_ns) longest_read_ns = other.longest_read_ns;
    return *this;
}

constexpr bool is_read_shape(uint64_t layers, uint64_t kinds) {
    return layers != 0 && kinds != 0 && kinds <= max_read_kinds && layers <= max_read_cells / read_source_count / kinds;
}

/// A tracker's cells, in memory that something else owns.
struct ReadTable {
    static constexpr int64_t all = -1;

    std::string_view name;
    uint32_t layers = 0;
    std::span<const std::string_view> kinds;
    std::span<ReadCell> cells;

    size_t cell_count() const { return layers * kinds.size() * read_source_count; }
    size_t index(size_t layer, size_t kind, size_t source) const {
        return (layer * kinds.size() + kind) * read_source_count + source;
    }
    /// Each index is in range, or `all`.
    ReadCell total(int64_t layer = all, int64_t kind = all, int64_t source = all) const {
        const auto first = [](int64_t chosen) { return static_cast<size_t>(chosen == all ? 0 : chosen); };
        const auto end = [](int64_t chosen, size_t size) {
            return chosen == all ? size : static_cast<size_t>(chosen) + 1;
        };
        ReadCell sum;
        for (size_t l = first(layer); l < end(layer, layers); ++l) {
            for (size_t k = first(kind); k < end(kind, kinds.size()); ++k) {
                for (size_t s = first(source); s < end(source, read_source_count); ++s) sum += cells[index(l, k, s)];
            }
        }
        return sum;
    }
};

}  // namespace ptk
