#include "runtime/metrics/histograms.hpp"

#include <pertoken/pertoken.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <pertoken/api/histogram_shortcut.hpp>

#include "core/metrics/histogram.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

namespace detail = pertoken::detail;

/// What a thread keeps for a histogram. Readers of the segment see only the totals.
struct OwnBlock {
    HistogramBlock totals;
    std::array<uint8_t, bucket_of(detail::histogram_shortcut_limit)> shortcuts;
};

constexpr size_t first_range_word = offsetof(HistogramBlock, between_bounds) / sizeof(uint64_t);

// Programs have all this compiled in.
static_assert(max_slots <= 1U << histogram_slot_bits && histogram_slot_bits == 16);
static_assert(offsetof(HistogramBlock, sum_low) == 0);
static_assert(offsetof(HistogramBlock, buckets) == detail::histogram_buckets_word * sizeof(uint64_t));
static_assert(offsetof(OwnBlock, shortcuts) == detail::histogram_shortcuts_word * sizeof(uint64_t));
static_assert(sizeof(OwnBlock) <= 32 << 10);
static_assert(std::ranges::all_of(std::array<uint64_t, 5>{0, 127, 128, 1'000'000, UINT64_MAX},
                                  [](uint64_t value) { return bucket_of(value) == detail::histogram_bucket(value); }));

/// A histogram's declared bounds. Histograms with the same bounds share one of these.
struct Bounds {
    size_t count;
    std::array<uint64_t, max_bounds + 1> values;  ///< then UINT64_MAX, which ends every search
    std::array<uint8_t, bucket_count> below;      ///< how many are below each bucket

    std::span<const uint64_t> span() const { return {values.data(), count}; }
    size_t count_below(uint64_t value) const {
        size_t index = below[bucket_of(value)];
        while (values[index] < value) ++index;
        return index;
    }
};

constinit std::array<const Bounds*, max_histograms + 1> all_bounds{};
constinit uint32_t bounds_count = 0;
constinit uint32_t histogram_count = 0;

/// Returns the index of these bounds in all_bounds, adding them if they are new, or 0 if memory ran out.
uint32_t intern_bounds(std::span<const uint64_t> values) {
    for (uint32_t index = 1; index <= bounds_count; ++index) {
        if (std::ranges::equal(all_bounds[index]->span(), values)) return index;
    }
    auto* bounds = static_cast<Bounds*>(std::malloc(sizeof(Bounds)));
    if (bounds == nullptr) return 0;
    bounds->count = values.size();
    *std::ranges::copy(values, bounds->values.begin()).out = UINT64_MAX;
    for (uint32_t bucket = 0, below = 0; bucket < bucket_count; ++bucket) {
        while (bounds->values[below] < bucket_lowest(bucket)) ++below;
        bounds->below[bucket] = static_cast<uint8_t>(below);
    }
    all_bounds[++bounds_count] = bounds;
    return bounds_count;
}

void add_value(HistogramBlock& block, uint64_t value) {
    const uint64_t sum = load_relaxed(block.sum_low) + value;
    store_relaxed(block.sum_low, sum);
    if (sum < value) [[unlikely]] {
        add_owned(block.sum_high, 1);
    }
    if (~value > block.inverted_min) [[unlikely]] {
        store_relaxed(block.inverted_min, ~value);
    }
    if (value > block.max) [[unlikely]] {
        store_relaxed(block.max, value);
    }
    uint64_t& bucket = block.buckets[bucket_of(value)];
    store_release(bucket, bucket + 1);
}

/// Whether all the values of a bucket are in one declared range, and none would be a new minimum or maximum.
bool is_uniform(const HistogramBlock& totals, const Bounds* bounds, uint32_t bucket) {
    const uint64_t lowest = bucket_lowest(bucket);
    const uint64_t highest = bucket_highest(bucket);
    return lowest >= ~totals.inverted_min && highest <= totals.max &&
           (bounds == nullptr || bounds->values[bounds->below[bucket]] >= highest);
}

[[gnu::noinline]] void record_in_full(uint32_t handle, uint64_t value) {
    // Slot 0 takes whatever has nowhere to go, so it holds no block's place.
    auto* block = handle != 0 ? this_thread_block<OwnBlock>(histogram_slot(handle), 1) : nullptr;
    if (block == nullptr) return;
    const Bounds* bounds = all_bounds[handle >> histogram_slot_bits];
    const size_t range = bounds != nullptr ? bounds->count_below(value) : 0;
    add_owned(block->totals.between_bounds[range], 1);
    add_value(block->totals, value);
    const uint32_t bucket = bucket_of(value);
    if (bucket < block->shortcuts.size() && is_uniform(block->totals, bounds, bucket)) {
        block->shortcuts[bucket] = static_cast<uint8_t>(first_range_word + range);
    }
}

}  // namespace

bool has_block(pertoken_histogram histogram) {
    return histogram.id == 0 || block_if_made<OwnBlock>(histogram_slot(histogram.id)) != nullptr;
}

uint32_t allocate_histogram(const RegistryLock& lock, std::span<const uint64_t> bounds) {
    const bool fits = histogram_count < max_histograms && bounds_count < max_histograms;
    const uint32_t index = fits && !bounds.empty() ? intern_bounds(bounds) : 0;
    if (!fits || (index == 0 && !bounds.empty())) {
        lose(Loss::table_full);
        return 0;
    }
    const uint32_t slot = allocate_slots(lock, 1);
    if (slot == 0) return 0;
    ++histogram_count;
    return index << histogram_slot_bits | slot;
}

std::span<const uint64_t> histogram_bounds(uint32_t handle) {
    const Bounds* bounds = all_bounds[handle >> histogram_slot_bits];
    return bounds != nullptr ? bounds->span() : std::span<const uint64_t>{};
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

void pertoken_histogram_record(pertoken_histogram histogram, uint64_t value) {
    if (!pertoken::detail::record_by_shortcut(histogram, value)) [[unlikely]] {
        record_in_full(histogram.id, value);
    }
}

uint64_t pertoken_histogram_record_since(pertoken_histogram histogram, pertoken_ticks start) {
    const uint64_t ns = elapsed_ns_since(start);
    if (start.value != 0) pertoken_histogram_record(histogram, ns);
    return ns;
}
