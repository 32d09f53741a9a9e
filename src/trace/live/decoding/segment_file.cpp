#include "trace/live/decoding/segment_file.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr uint64_t largest_segment_bytes = uint64_t{4} << 30;
constexpr uint64_t largest_ring_records = uint64_t{16} << 20;

}  // namespace

SegmentFile::SegmentFile(const std::string& path) : file_(File::open_plain(path)) {
    try {
        const uint64_t size = size_ = file_.size().value_or(0);
        if (size < sizeof(SegmentHeader)) throw Error("it is cut short");
        if (size > largest_segment_bytes) throw Error("it is larger than any segment, at over 4 GiB");
        mappings_.push_back(std::make_unique<GuardedMapping>(file_.descriptor(), sizeof(SegmentHeader)));
        if (header().magic != segment_magic) throw Error("it is not a pertoken segment");
        if (const uint32_t version = header().version; version != segment_version) {
            throw Error(
                fmt::format("it has layout version {}, and this pertoken reads version {}. Use the command of "
                            "the release that the engine links",
                            version, segment_version));
        }
        if (header().bytes > size) throw Error("it is cut short");
        const uint32_t clock = header().clock;
        if (clock > index_of(ClockSource::cpu_counter)) throw Error("its clock is unknown");
        clock_ = static_cast<ClockSource>(clock);
        map_what_is_used();
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read the segment {}: {}", name_without_folders(path), error.what()));
    }
}

void SegmentFile::map_what_is_used() const {
    constexpr uint64_t spare_bytes = 8 << 20;
    const uint64_t stated = load_acquire(header().used_bytes);
    const uint64_t used = stated != 0 ? std::min(stated, size_) : size_;
    if (used <= mappings_.back()->bytes().size()) return;
    mappings_.push_back(
        std::make_unique<GuardedMapping>(file_.descriptor(), std::min(used + used / 2 + spare_bytes, size_)));
}

std::span<const std::byte> SegmentFile::bytes() const {
    try {
        map_what_is_used();
    } catch (const Error&) {
        // What lies beyond is then out of bounds, which the caller counts as a loss.
        return mappings_.back()->bytes();
    }
    return mappings_.back()->bytes();
}

bool SegmentFile::locate(SegmentTotals& totals) const {
    // The writer may have grown the segment between the two reads of its header.
    for (std::span<const std::byte> all = bytes(); !totals.locate(all); all = bytes()) {
        if (bytes().size() == all.size()) return false;
    }
    return true;
}

bool SegmentFile::is_same_as(const SegmentFile& other) const {
    return header().process_key == other.header().process_key && header().start_unix_ns == other.header().start_unix_ns;
}

bool SegmentFile::truncated() const {
    // If the folder was full, the writer kept some totals in private memory. Reading their pages faults, though the
    // file is whole.
    const bool was_full = load_relaxed(header().losses[index_of(Loss::segment_full)]) != 0;
    return (std::ranges::any_of(mappings_, &GuardedMapping::faulted) && !was_full) || file_.size() < size_;
}

std::string SegmentFile::program() const {
    const auto name = header().program;
    return {name.data(), strnlen(name.data(), name.size())};
}

bool SegmentFile::alive() const {
    if (flock(file_.descriptor(), LOCK_SH | LOCK_NB) != 0) return true;
    flock(file_.descriptor(), LOCK_UN);
    return false;
}

std::span<const std::byte> SegmentFile::table() const {
    const uint64_t size = std::min<uint64_t>(load_acquire(header().table_bytes), max_table_bytes);
    const auto* table = at<std::byte>(load_relaxed(header().table_offset), size);
    return {table, table != nullptr ? size : 0};
}

size_t SegmentFile::thread_count() const {
    return std::min<uint64_t>(load_acquire(header().thread_count), max_threads);
}

bool has_blank_records(const RingView& ring, uint64_t from, uint64_t to) {
    constexpr uint64_t page_records = 4096 / sizeof(Record);
    const auto* records = reinterpret_cast<const Record*>(ring.header + 1);
    for (uint64_t passed = 0; passed < to - from; passed += page_records) {
        if (load_relaxed(records[(from + passed) & (ring.capacity - 1)].tag) == 0) return true;
    }
    return false;
}

RingView SegmentFile::ring(size_t thread) const {
    const uint64_t offset = load_acquire(header().threads[thread].ring_offset);
    const auto* ring = offset != 0 ? at<RingHeader>(offset) : nullptr;
    if (ring == nullptr) return {};
    const uint64_t capacity = load_relaxed(ring->capacity);
    const bool sound = std::has_single_bit(capacity) && capacity <= largest_ring_records &&
                       at<Record>(offset + sizeof(RingHeader), capacity) != nullptr;
    return sound ? RingView{ring, capacity, offset} : RingView{};
}

}  // namespace ptk
