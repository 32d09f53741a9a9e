// The inline part of recording in a histogram. Not for calling, but compiled into programs, and so permanent.
//
// A thread's slot for a histogram holds the distance in words to its block of totals. The block ends with a byte for
// each bucket: 0 if the library must record the value, or else the word that counts the bucket's declared range. The
// library sets it once no value of that bucket could change the minimum or maximum, or lie across a declared bound.
#pragma once

#include <pertoken/abi/metrics.h>

namespace pertoken::detail {

/// Places in a block, in words. The low half of the sum is word 0.
inline constexpr size_t histogram_buckets_word = 69;
inline constexpr size_t histogram_shortcuts_word = 3845;
/// Larger values have no shortcut, which keeps a block within 32 KB. In nanoseconds, this is over a minute.
inline constexpr uint64_t histogram_shortcut_limit = uint64_t{1} << 36;

/// Each power of two is cut into 64 buckets.
constexpr size_t histogram_bucket(uint64_t value) noexcept {
    const auto shift = static_cast<size_t>(63 ^ __builtin_clzll(value | 64)) - 6;
    return shift * 64 + (value >> shift);
}

/// False if it recorded nothing. Only this thread writes the block, and a reader counts a value by its bucket.
inline bool record_by_shortcut(pertoken_histogram histogram, uint64_t value) noexcept {
    uint64_t* slots = __atomic_load_n(&pertoken_detail_slots, __ATOMIC_RELAXED);
    const auto slot = static_cast<uint16_t>(histogram.id);
    if (slots == nullptr || slot == 0 || value >= histogram_shortcut_limit || slots[slot] == 0) return false;
    uint64_t* block = slots + slots[slot];
    const size_t bucket = histogram_bucket(value);
    const size_t range = reinterpret_cast<const uint8_t*>(block + histogram_shortcuts_word)[bucket];
    uint64_t sum = 0;
    if (range == 0 || __builtin_add_overflow(block[0], value, &sum)) return false;
    uint64_t* count = block + histogram_buckets_word + bucket;
    __atomic_store_n(block, sum, __ATOMIC_RELAXED);
    __atomic_store_n(block + range, block[range] + 1, __ATOMIC_RELAXED);
    __atomic_store_n(count, *count + 1, __ATOMIC_RELEASE);
    return true;
}

}  // namespace pertoken::detail
