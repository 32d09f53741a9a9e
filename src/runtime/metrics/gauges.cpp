#include "runtime/metrics/gauges.hpp"

#include <pertoken/pertoken.h>

#include <bit>

#include "core/base/atomics.hpp"
#include "runtime/segment/segment.hpp"

namespace ptk::runtime {
namespace {

/// A NaN that no gauge holds. When the segment moves to shared memory, each gauge's old word is set to this, which
/// tells writers to look up the new word.
constexpr uint64_t moved = UINT64_MAX;
constexpr uint32_t no_owner = UINT32_MAX;

constinit uint64_t* words = nullptr;
constinit uint64_t words_offset = 0;
constinit uint32_t gauge_count = 1;

bool make_room(const RegistryLock& lock, uint32_t count) {
    if (words_offset == 0) {
        words_offset = allocate_totals(lock, no_owner, max_gauges * sizeof(uint64_t), count * sizeof(uint64_t));
    }
    if (words_offset == 0 || !use_more_totals(lock, words_offset, count * sizeof(uint64_t))) return false;
    SegmentHeader* header = segment(lock);
    store_relaxed(header->gauges_offset, words_offset);
    store_release(header->gauge_count, count);
    store_release(words, at_offset<uint64_t>(header, words_offset));
    return true;
}

/// Waits until the segment has finished moving, or allocates the gauges' words again after a fork.
[[gnu::noinline]] bool find_words() {
    const RegistryLock lock;
    if (!lock) return false;
    if (make_room(lock, gauge_count)) return true;
    lose(Loss::segment_full);
    return false;
}

/// The gauge's word, and what it holds. Null if there is no memory for it.
uint64_t* load(uint32_t index, uint64_t& seen) {
    do {
        uint64_t* all = load_acquire(words);
        if (all != nullptr && (seen = load_relaxed(all[index])) != moved) return all + index;
    } while (find_words());
    return nullptr;
}

template <class Change>
void change(uint32_t index, Change next) {
    uint64_t seen = 0;
    while (uint64_t* word = index != 0 ? load(index, seen) : nullptr) {
        const double value = next(std::bit_cast<double>(seen));
        const auto bits = std::bit_cast<uint64_t>(__builtin_isnan(value) != 0 ? __builtin_nan("") : value);
        if (__atomic_compare_exchange_n(word, &seen, bits, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return;
    }
}

}  // namespace

uint32_t allocate_gauge(const RegistryLock& lock) {
    if (gauge_count < max_gauges && make_room(lock, gauge_count + 1)) return gauge_count++;
    lose(Loss::table_full);
    return 0;
}

std::span<const uint64_t> all_gauges(const RegistryLock& /*lock*/) {
    return {words, words != nullptr ? gauge_count : 0};
}

void move_gauges_to_segment(const RegistryLock& lock) {
    if (words == nullptr) return;
    auto* target = at_offset<uint64_t>(segment(lock), words_offset);
    if (target == words) return;
    for (uint32_t i = 0; i < gauge_count; ++i) {
        store_relaxed(target[i], __atomic_exchange_n(words + i, moved, __ATOMIC_RELAXED));
    }
    make_room(lock, gauge_count);
}

void forget_gauges() {
    words = nullptr;
    words_offset = 0;
}

}  // namespace ptk::runtime

using namespace ptk::runtime;

void pertoken_gauge_set(pertoken_gauge gauge, double value) {
    change(gauge.id, [value](double /*before*/) { return value; });
}

void pertoken_gauge_add(pertoken_gauge gauge, double amount) {
    change(gauge.id, [amount](double before) { return before + amount; });
}

double pertoken_gauge_value(pertoken_gauge gauge) {
    uint64_t seen = 0;
    return gauge.id != 0 && load(gauge.id, seen) != nullptr ? std::bit_cast<double>(seen) : 0;
}
