// Reading the totals that threads keep in a segment, as untrusted input.
//
//   counter            a slot, summed over the threads
//   gauge              a double among the segment's gauges, which all threads share
//   histogram, reads   a slot that holds 0, or the distance in words from the thread's slots to a block of its own
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/vec.hpp"
#include "core/metrics/histogram.hpp"
#include "core/metrics/reads.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

/// Where a process's totals are. Slots and offsets that lead outside it read as nothing.
class SegmentTotals {
public:
    SegmentTotals() = default;
    SegmentTotals(const SegmentTotals&) = delete;
    SegmentTotals& operator=(const SegmentTotals&) = delete;
    ~SegmentTotals() { threads.release(); }

    /// Fills this in from a mapped segment whose magic and version are known to be right. False if an offset or size in
    /// it is invalid, or memory ran out.
    [[nodiscard]] bool locate(std::span<const std::byte> segment);

    uint64_t counter(uint64_t slot) const;
    double gauge(uint64_t index) const;
    /// These add to `out`.
    [[nodiscard]] bool add_histogram(uint64_t slot, size_t bound_count, HistogramTotal& out) const;
    void add_reads(uint64_t slot, std::span<ReadCell> out) const;
    /// Whether the blocks read since locate() add up to more than the segment's size, which means that they overlap.
    /// Further blocks then read as empty, so that a corrupt segment cannot cost more work than its size.
    bool has_overlapping_blocks() const { return block_bytes_left_ < 0; }

    /// From each thread's slots to the end of their mapping: at least `slot_count` words.
    Vec<std::span<const uint64_t>> threads;
    uint64_t slot_count = 0;
    std::span<const uint64_t> gauges;
    uint64_t pid = 0;
    uint64_t measured_counts = 0;
    std::array<uint64_t, loss_count> losses{};

private:
    const void* block(std::span<const uint64_t> thread, uint64_t slot, size_t bytes) const;

    mutable int64_t block_bytes_left_ = INT64_MAX;
};

}  // namespace ptk
