// Times the workers' waits at barriers. Each worker stamps its arrivals in a ring of its own. All pass each barrier
// once, so when a graph has ended, the last stamps of every ring are that graph's, and none is being written.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/base/atomics.hpp"
#include "core/platform/ticks.hpp"

namespace ptk::ggml {

/// Ticks, cut to 32 bits that last for half a minute, to touch half as much memory.
using ShortTicks = uint32_t;
inline constexpr int short_ticks_shift = 4;
inline ShortTicks shortened(Ticks ticks) { return static_cast<ShortTicks>(raw(ticks) >> short_ticks_shift); }

/// A graph with more barriers than this has none of them timed.
inline constexpr uint32_t most_barriers = 1 << 14;

struct Arrivals {
    const void* pool;  ///< the thread pool of the latest
    uint32_t count;
    bool taken;
    std::array<ShortTicks, most_barriers> stamps;

    void add(const void* in_pool, Ticks at) {
        stamps[count % most_barriers] = shortened(at);
        store_relaxed(pool, in_pool);
        store_release(count, count + 1);
    }
};

/// Gives the calling thread a ring until it ends. Null if none is left.
Arrivals* take_arrivals();

/// A graph that has ended, as the thread that launched it saw it.
struct BarrierLog {
    const Arrivals* own;
    Ticks begin;
    /// When that thread left each barrier.
    std::span<const ShortTicks> exits;
    /// For each op: when it began, and how many barriers came before it.
    std::span<const Ticks> begins;
    const uint32_t* first_barriers;
    Ticks end;
};

/// Sets each op's share, as barrier_parts defines it, to the mean over a few of the workers. `waits` is scratch space
/// for each barrier. False if the barriers were not timed.
bool find_barrier_shares(const BarrierLog& log, uint32_t* waits, uint8_t* shares);

}  // namespace ptk::ggml
