#include "core/segment/totals.hpp"

#include <bit>

#include "core/base/atomics.hpp"
#include "core/segment/layout.hpp"

namespace ptk {
namespace {

/// Sets `out` to the words from `offset` to the segment's end. False if there are fewer than `least`.
bool words_from(std::span<const std::byte> segment, uint64_t offset, uint64_t least, std::span<const uint64_t>& out) {
    if (offset % sizeof(uint64_t) != 0 || offset > segment.size()) return false;
    out = {reinterpret_cast<const uint64_t*>(segment.data() + offset), (segment.size() - offset) / sizeof(uint64_t)};
    return out.size() >= least;
}

}  // namespace

bool SegmentTotals::locate(std::span<const std::byte> segment) {
    threads.clear();
    gauges = {};
    if (segment.size() < sizeof(SegmentHeader)) return false;
    const auto& header = *reinterpret_cast<const SegmentHeader*>(segment.data());
    const uint64_t thread_count = load_acquire(header.thread_count);
    const uint64_t gauge_count = load_acquire(header.gauge_count);
    slot_count = load_acquire(header.slot_count);
    pid = header.pid;
    block_bytes_left_ = static_cast<int64_t>(segment.size());
    measured_counts = load_acquire(header.measured_counts);
    for (size_t i = 0; i < losses.size(); ++i) losses[i] = load_relaxed(header.losses[i]);
    if (thread_count > max_threads || slot_count > max_slots || gauge_count > max_gauges) return false;

    std::span<const uint64_t> words;
    if (!words_from(segment, load_relaxed(header.gauges_offset), gauge_count, words)) return false;
    gauges = words.first(gauge_count);
    for (size_t i = 0; i < thread_count; ++i) {
        const uint64_t offset = load_relaxed(header.threads[i].slots_offset);
        if (!words_from(segment, offset, slot_count, words) || !threads.push(words)) return false;
    }
    return true;
}

uint64_t SegmentTotals::counter(uint64_t slot) const {
    uint64_t total = 0;
    if (slot == 0 || slot >= slot_count) return 0;
    for (const std::span<const uint64_t> thread : threads) total += load_relaxed(thread[slot]);
    return total;
}

double SegmentTotals::gauge(uint64_t index) const {
    return index != 0 && index < gauges.size() ? std::bit_cast<double>(load_relaxed(gauges[index])) : 0;
}

const void* SegmentTotals::block(std::span<const uint64_t> thread, uint64_t slot, size_t bytes) const {
    const uint64_t distance = slot != 0 && slot < slot_count ? load_acquire(thread[slot]) : 0;
    if (distance == 0 || distance > thread.size() || bytes / sizeof(uint64_t) > thread.size() - distance)
        return nullptr;
    block_bytes_left_ -= static_cast<int64_t>(bytes);
    return has_overlapping_blocks() ? nullptr : thread.data() + distance;
}

bool SegmentTotals::add_histogram(uint64_t slot, size_t bound_count, HistogramTotal& out) const {
    for (const std::span<const uint64_t> thread : threads) {
        const auto* part = static_cast<const HistogramBlock*>(block(thread, slot, sizeof(HistogramBlock)));
        if (part != nullptr && !out.add(*part, bound_count)) return false;
    }
    return true;
}

void SegmentTotals::add_reads(uint64_t slot, std::span<ReadCell> out) const {
    for (const std::span<const uint64_t> thread : threads) {
        const auto* cells = static_cast<const ReadCell*>(block(thread, slot, out.size_bytes()));
        for (size_t i = 0; cells != nullptr && i < out.size(); ++i) {
            ReadCell part;
            for (const ReadField& field : read_fields) part.*field.member = load_relaxed(cells[i].*field.member);
            out[i] += part;
        }
    }
}

}  // namespace ptk
