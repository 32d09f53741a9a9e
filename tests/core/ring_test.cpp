#include "core/segment/ring.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <thread>

namespace ptk {
namespace {

constexpr uint64_t capacity = 64;

struct Ring {
    RingHeader header{0, capacity};
    std::array<Record, capacity> records{};
};

TEST(Ring, DiscardsWhatWasOverwrittenAndTheRecordAboutToBe) {
    Ring ring;
    RingWriter writer{&ring.header};
    for (uint64_t i = 0; i < 100; ++i) writer.write(i, i);
    std::array<Record, 70> copy{};
    // Indices up to 100 - 64 = 36 are unsafe, so of 30..99 the first seven go.
    EXPECT_EQ(copy_ring(ring.header, capacity, 30, 100, copy.data()), 7U);
    EXPECT_EQ(copy[7].tag, 37U);
    EXPECT_EQ(copy[69].tag, 99U);
}

TEST(Ring, AReaderRacingTheWriterKeepsOnlyWholeRecords) {
    constexpr uint64_t total = 500'000;
    Ring ring;
    std::thread engine{[&] {
        RingWriter writer{&ring.header};
        for (uint64_t i = 0; i < total; ++i) writer.write(i, ~i);
    }};
    uint64_t kept = 0;
    uint64_t wrong = 0;
    std::array<Record, capacity> copy{};
    for (uint64_t next = 0; next < total;) {
        const uint64_t head = load_acquire(ring.header.head);
        const uint64_t from = std::max(next, oldest_whole(head, capacity));
        for (uint64_t i = from + copy_ring(ring.header, capacity, from, head, copy.data()); i < head; ++i, ++kept) {
            wrong += copy[i - from].tag != i || copy[i - from].value != ~i;
        }
        next = head;
    }
    engine.join();
    EXPECT_EQ(wrong, 0U);
    EXPECT_GE(kept, capacity - 1);
}

}  // namespace
}  // namespace ptk
