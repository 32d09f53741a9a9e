#include "core/metrics/histogram.hpp"

#include <algorithm>

#include "core/base/atomics.hpp"

namespace ptk {

uint64_t Distribution::quantile(double q) const {
    // The product is scaled down slightly, because in doubles 0.07 * 100 is just over 7 and its rank must be 7.
    const double position = (q > 0 ? std::min(q, 1.0) : 0) * static_cast<double>(count) * (1 - 0x1p-50);
    const uint64_t rank = q >= 1 ? count : static_cast<uint64_t>(position) + 1;
    if (has_extremes && rank == 1) return min;
    if (has_extremes && rank >= count) return max;
    uint32_t bucket = first_bucket;
    uint64_t seen = 0;
    for (size_t i = 0; i < buckets.size() && seen < rank; ++i) {
        seen += buckets[i];
        bucket = first_bucket + static_cast<uint32_t>(i);
    }
    const uint64_t middle = bucket_lowest(bucket) + (bucket_highest(bucket) - bucket_lowest(bucket) + 1) / 2;
    return has_extremes ? std::min(std::max(middle, min), max) : middle;
}

uint64_t Distribution::count_below(uint64_t edge) const {
    const size_t end = std::min<size_t>(rise(first_bucket, bucket_of(edge)), buckets.size());
    uint64_t below = 0;
    for (size_t i = 0; i < end; ++i) below += buckets[i];
    return below;
}

std::array<uint64_t, log2_bucket_count> Distribution::log2_buckets() const {
    std::array<uint64_t, log2_bucket_count> counts{};
    for (size_t i = 0; i < buckets.size(); ++i) {
        const size_t power = 63 - __builtin_clzll(bucket_lowest(first_bucket + static_cast<uint32_t>(i)) | 1);
        counts[std::min(power, counts.size() - 1)] += buckets[i];
    }
    return counts;
}

bool HistogramTotal::cover(uint32_t first, size_t size, size_t between_bounds) {
    if (between_bounds > between_bounds_.size() && !between_bounds_.resize(between_bounds)) return false;
    if (size == 0) return true;
    if (buckets_.empty()) summary_.first_bucket = first;
    const size_t had = buckets_.size();
    const uint32_t lowest = std::min(first, summary_.first_bucket);
    const size_t in_front = summary_.first_bucket - lowest;
    if (!buckets_.resize(std::max(first + size, summary_.first_bucket + had) - lowest)) return false;
    std::rotate(buckets_.begin(), buckets_.begin() + had, buckets_.begin() + had + in_front);
    summary_.first_bucket = lowest;
    return true;
}

void HistogramTotal::add_summary(const Distribution& other) {
    if (other.count == 0) return;
    const bool was_empty = summary_.count == 0;
    summary_.has_extremes = other.has_extremes && (was_empty || summary_.has_extremes);
    summary_.min = was_empty ? other.min : std::min(summary_.min, other.min);
    summary_.max = was_empty ? other.max : std::max(summary_.max, other.max);
    summary_.count += other.count;
    summary_.sum += other.sum;
}

bool HistogramTotal::add(const HistogramBlock& block, size_t bound_count) {
    Distribution part{.has_extremes = true, .min = ~load_relaxed(block.inverted_min), .max = load_relaxed(block.max)};
    if (part.min > part.max) return true;
    const uint32_t first = bucket_of(part.min);
    const uint32_t end = bucket_of(part.max) + 1;
    const size_t between_bounds = bound_count != 0 ? std::min(bound_count, max_bounds) + 1 : 0;
    if (!cover(first, end - first, between_bounds)) return false;
    for (uint32_t bucket = first; bucket < end; ++bucket) {
        const uint64_t count = load_acquire(block.buckets[bucket]);
        buckets_[bucket - summary_.first_bucket] += count;
        part.count += count;
    }
    for (size_t i = 0; i < between_bounds; ++i) between_bounds_[i] += load_relaxed(block.between_bounds[i]);
    part.sum = load_relaxed(block.sum_low) | uint128{load_relaxed(block.sum_high)} << 64;
    add_summary(part);
    return true;
}

bool HistogramTotal::add(const Distribution& other) {
    if (!cover(other.first_bucket, other.buckets.size(), other.between_bounds.size())) return false;
    for (size_t i = 0; i < other.buckets.size(); ++i) {
        buckets_[other.first_bucket - summary_.first_bucket + i] += other.buckets[i];
    }
    for (size_t i = 0; i < other.between_bounds.size(); ++i) between_bounds_[i] += other.between_bounds[i];
    add_summary(other);
    return true;
}

void HistogramTotal::subtract(const Distribution& earlier) {
    summary_ = {.sum = rise(earlier.sum, summary_.sum), .first_bucket = summary_.first_bucket};
    for (size_t i = 0; i < buckets_.size(); ++i) {
        const size_t at = summary_.first_bucket + i - earlier.first_bucket;
        if (at < earlier.buckets.size()) buckets_[i] = rise(earlier.buckets[at], buckets_[i]);
        summary_.count += buckets_[i];
    }
    for (size_t i = 0; i < std::min(between_bounds_.size(), earlier.between_bounds.size()); ++i) {
        between_bounds_[i] = rise(earlier.between_bounds[i], between_bounds_[i]);
    }
}

Distribution HistogramTotal::view() const {
    Distribution whole = summary_;
    whole.buckets = buckets_.span();
    whole.between_bounds = between_bounds_.span();
    return whole;
}

void HistogramTotal::clear() {
    summary_ = {};
    buckets_.clear();
    between_bounds_.clear();
}

void HistogramTotal::release() {
    summary_ = {};
    buckets_.release();
    between_bounds_.release();
}

}  // namespace ptk
