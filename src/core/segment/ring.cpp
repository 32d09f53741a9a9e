#include "core/segment/ring.hpp"

namespace ptk {

size_t copy_ring(const RingHeader& ring, uint64_t capacity, uint64_t from, uint64_t to, Record* out) {
    const auto* records = reinterpret_cast<const Record*>(&ring + 1);
    for (uint64_t index = from; index != to; ++index) {
        const Record& record = records[index & (capacity - 1)];
        *out++ = {load_relaxed(record.tag), load_relaxed(record.value)};
    }
    fence_acquire();
    const uint64_t oldest = oldest_whole(load_relaxed(ring.head), capacity);
    if (oldest <= from) return 0;
    return (oldest < to ? oldest : to) - from;
}

}  // namespace ptk
