// Histogram arithmetic. Each power of two is cut into 64 equal buckets, so values below 128 are exact and a bucket's
// middle is within 0.79% of all that it holds.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/text.hpp"
#include "core/base/vec.hpp"

namespace ptk {

inline constexpr uint32_t octave_bits = 6;
inline constexpr uint32_t bucket_count = (64 - octave_bits + 1) << octave_bits;
inline constexpr size_t max_bounds = 64;
inline constexpr size_t log2_bucket_count = 16;

constexpr uint32_t bucket_of(uint64_t value) {
    const auto shift = static_cast<uint32_t>(63 ^ __builtin_clzll(value | 1U << octave_bits)) - octave_bits;
    return (shift << octave_bits) + static_cast<uint32_t>(value >> shift);
}
constexpr uint32_t bucket_shift(uint32_t bucket) {
    return bucket >> octave_bits == 0 ? 0 : (bucket >> octave_bits) - 1;
}
constexpr uint64_t bucket_lowest(uint32_t bucket) {
    return uint64_t{bucket - (bucket_shift(bucket) << octave_bits)} << bucket_shift(bucket);
}
constexpr uint64_t bucket_highest(uint32_t bucket) {
    return bucket_lowest(bucket) + ((uint64_t{1} << bucket_shift(bucket)) - 1);
}
static_assert(bucket_of(UINT64_MAX) == bucket_count - 1 && bucket_highest(bucket_count - 1) == UINT64_MAX);

/// One thread's part of a histogram, in a segment. The writer stores the bucket last, with release order.
struct HistogramBlock {
    uint64_t sum_low;
    uint64_t sum_high;
    uint64_t inverted_min;  ///< so that zeroed memory is an empty histogram
    uint64_t max;
    std::array<uint64_t, max_bounds + 1> between_bounds;  ///< above bound i - 1 and up to bound i; then the rest
    std::array<uint64_t, bucket_count> buckets;
};

/// What a histogram holds, in memory that something else owns.
struct Distribution {
    uint64_t count = 0;
    uint128 sum = 0;
    bool has_extremes = false;  ///< false when it is empty, and for a difference
    uint64_t min = 0;
    uint64_t max = 0;
    uint32_t first_bucket = 0;
    std::span<const uint64_t> buckets;
    std::span<const uint64_t> between_bounds;  ///< one more than the declared bounds, or empty if it has no values

    /// The value of rank ceil(q * count), within 1%. It needs a count above 0.
    uint64_t quantile(double q) const;
    /// How many values are below `edge`: exact where `edge` is the lowest value of a bucket, as a power of two is.
    uint64_t count_below(uint64_t edge) const;
    /// By floor(log2), with 0 in the first bucket and all from 2^15 in the last.
    std::array<uint64_t, log2_bucket_count> log2_buckets() const;
};

/// Adds up threads' blocks and other distributions. Like Vec it has no destructor: call release().
class HistogramTotal {
public:
    /// These return false if memory ran out. A block is untrusted, and its thread may be writing to it.
    [[nodiscard]] bool add(const HistogramBlock& block, size_t bound_count);
    [[nodiscard]] bool add(const Distribution& other);
    /// Takes away an earlier reading of the same histogram, which leaves no minimum or maximum.
    void subtract(const Distribution& earlier);

    Distribution view() const;
    /// Empties the total, and keeps its memory for reuse.
    void clear();
    void release();

private:
    bool cover(uint32_t first, size_t size, size_t between_bounds);
    void add_summary(const Distribution& other);

    Distribution summary_;
    Vec<uint64_t> buckets_;
    Vec<uint64_t> between_bounds_;
};

/// `later - earlier`, or 0 if that is negative. Totals only grow, so that happens only if the readings are in the wrong
/// order or corrupt.
template <class T>
constexpr T rise(T earlier, T later) {
    return later > earlier ? later - earlier : 0;
}

}  // namespace ptk
