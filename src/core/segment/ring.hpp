// A ring of records with one writer and any number of readers. The writer overwrites the oldest and never waits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/atomics.hpp"

namespace ptk {

/// Two relaxed atomic words. records.hpp says what they mean.
struct Record {
    uint64_t tag;
    uint64_t value;
};

/// `capacity` records follow it. Record i is at index i % capacity.
struct alignas(64) RingHeader {
    uint64_t head;      ///< how many records were ever written
    uint64_t capacity;  ///< a power of two
};
static_assert(sizeof(RingHeader) == 64 && sizeof(Record) == 16);

class RingWriter {
public:
    RingWriter() = default;
    explicit RingWriter(RingHeader* ring) : ring_(ring), mask_(ring->capacity - 1), head_(ring->head) {}

    bool valid() const { return ring_ != nullptr; }

    void write(uint64_t tag, uint64_t value) {
        RingHeader* const ring = ring_;
        const uint64_t head = head_++;
        Record& record = reinterpret_cast<Record*>(ring + 1)[head & mask_];
        // Pairs with the fence in copy_ring: whoever sees a word of this record also sees the head before it.
        fence_release();
        store_relaxed(record.tag, tag);
        store_relaxed(record.value, value);
        store_release(ring->head, head + 1);
    }

private:
    RingHeader* ring_ = nullptr;
    uint64_t mask_ = 0;
    uint64_t head_ = 0;
};

/// The index of the oldest record that is intact while the head is `head`. The one before it may be half overwritten.
constexpr uint64_t oldest_whole(uint64_t head, uint64_t capacity) { return head < capacity ? 0 : head - capacity + 1; }

/// Copies the records [from, to) to `out`, where `to` is at most an acquire-loaded head. Returns how many of the
/// first were overwritten meanwhile, and must be discarded. `capacity` is the reader's own, checked copy.
size_t copy_ring(const RingHeader& ring, uint64_t capacity, uint64_t from, uint64_t to, Record* out);

}  // namespace ptk
