#include "runtime/histograms.hpp"

#include <pertoken/pertoken.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/histogram.hpp"
#include "runtime/clock.hpp"
#include "runtime/threads.hpp"

namespace ptk::runtime {
namespace {

static_assert(max_slots <= 1U << histogram_slot_bits);

constinit std::array<std::span<const uint64_t>, max_histograms + 1> all_bounds{};
constinit uint32_t histogram_count = 0;

/// How many bounds are below `value`, with no branch that depends on it.
size_t bounds_below(std::span<const uint64_t> bounds, uint64_t value) {
    size_t first = 0;
    for (size_t size = bounds.size(); size > 1; size -= size / 2) {
        first += (size / 2) & -size_t{bounds[first + size / 2 - 1] < value};
    }
    return first + size_t{bounds[first] < value};
}

inline void add_value(HistogramBlock& block, uint64_t value) {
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

[[gnu::noinline]] void record_any(uint32_t handle, uint64_t value) {
    auto* block = handle != 0 ? this_thread_block<HistogramBlock>(histogram_slot(handle), 1) : nullptr;
    if (block == nullptr) return;
    if (const std::span<const uint64_t> bounds = histogram_bounds(handle); !bounds.empty()) {
        add_owned(block->between_bounds[bounds_below(bounds, value)], 1);
    }
    add_value(*block, value);
}

}  // namespace

uint32_t allocate_histogram(const RegistryLock& lock, std::span<const uint64_t> bounds) {
    const bool fits = histogram_count < max_histograms;
    auto* copy = static_cast<uint64_t*>(fits && !bounds.empty() ? std::malloc(bounds.size_bytes()) : nullptr);
    if (!fits || (copy == nullptr && !bounds.empty())) {
        lose(Loss::table_full);
        return 0;
    }
    const uint32_t slot = allocate_slots(lock, 1);
    if (slot == 0) {
        std::free(copy);
        return 0;
    }
    std::ranges::copy(bounds, copy);
    all_bounds[++histogram_count] = {copy, bounds.size()};
    return bounds.empty() ? slot : histogram_count << histogram_slot_bits | slot;
}

std::span<const uint64_t> histogram_bounds(uint32_t handle) { return all_bounds[handle >> histogram_slot_bits]; }

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

void pertoken_histogram_record(pertoken_histogram histogram, uint64_t value) {
    // One comparison rules out both the zeroed handle and declared bounds.
    const bool is_plain = histogram.id - 1 < max_slots;
    auto* block = is_plain ? block_if_made<HistogramBlock>(histogram.id) : nullptr;
    if (block == nullptr) [[unlikely]] {
        return record_any(histogram.id, value);
    }
    add_value(*block, value);
}

uint64_t pertoken_histogram_record_since(pertoken_histogram histogram, pertoken_ticks start) {
    const uint64_t ns = elapsed_ns_since(start);
    if (start.value != 0) pertoken_histogram_record(histogram, ns);
    return ns;
}
