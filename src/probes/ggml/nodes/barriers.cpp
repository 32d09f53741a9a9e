#include "ggml/nodes/barriers.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "core/platform/host_state.hpp"
#include "core/vocabulary.hpp"

namespace ptk::ggml {
namespace {

/// Each costs the launching thread a read of another core's memory.
constexpr uint32_t most_workers_read = 4;

/// Rings are reused and never freed. Some pools start their threads anew for each graph.
constinit std::array<Arrivals*, 512> rings{};
constinit pthread_key_t ring_key{};
constinit bool has_ring_key = false;

Arrivals* take_free_ring() {
    for (Arrivals*& slot : rings) {
        Arrivals* ring = load_acquire(slot);
        if (ring != nullptr) {
            if (!load_relaxed(ring->taken) && !__atomic_exchange_n(&ring->taken, true, __ATOMIC_ACQUIRE)) return ring;
            continue;
        }
        auto* made = static_cast<Arrivals*>(std::calloc(1, sizeof(Arrivals)));
        if (made == nullptr) return nullptr;
        made->taken = true;
        if (__atomic_compare_exchange_n(&slot, &ring, made, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) return made;
        std::free(made);
    }
    return nullptr;
}

bool ran_graph(const Arrivals& ring, const BarrierLog& log) {
    const uint32_t count = load_acquire(ring.count);
    if (load_relaxed(ring.pool) != log.own->pool || count < log.exits.size()) return false;
    const ShortTicks first = ring.stamps[(count - log.exits.size()) % most_barriers];
    return first - shortened(log.begin) <= log.exits.front() - shortened(log.begin);
}

void add_waits(const Arrivals& ring, std::span<const ShortTicks> exits, uint32_t* waits) {
    const size_t first = load_acquire(ring.count) - exits.size();
    for (size_t i = 0; i < exits.size(); ++i) {
        const auto waited = static_cast<int32_t>(exits[i] - ring.stamps[(first + i) % most_barriers]);
        waits[i] += static_cast<uint32_t>(std::max(waited, 0)) / most_workers_read;
    }
}

}  // namespace

Arrivals* take_arrivals() {
    const KeepErrno kept;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        const auto give_back = [](void* ring) { store_release(static_cast<Arrivals*>(ring)->taken, false); };
        has_ring_key = pthread_key_create(&ring_key, give_back) == 0;
    });
    Arrivals* ring = has_ring_key ? take_free_ring() : nullptr;
    if (ring != nullptr) pthread_setspecific(ring_key, ring);
    return ring;
}

bool find_barrier_shares(const BarrierLog& log, uint32_t* waits, uint8_t* shares) {
    if (log.own == nullptr || log.exits.empty() || log.exits.size() > most_barriers) return false;
    std::fill_n(waits, log.exits.size(), 0);
    add_waits(*log.own, log.exits, waits);
    uint32_t workers = 1;
    for (size_t i = 0; i < rings.size() && workers < most_workers_read; ++i) {
        const Arrivals* ring = load_acquire(rings[i]);
        if (ring == nullptr) break;
        if (ring == log.own || !ran_graph(*ring, log)) continue;
        add_waits(*ring, log.exits, waits);
        ++workers;
    }
    const float scale = float{barrier_parts * most_workers_read << short_ticks_shift} / static_cast<float>(workers);
    for (size_t op = 0, barrier = 0; op < log.begins.size(); ++op) {
        const bool is_last = op + 1 == log.begins.size();
        int64_t waited = 0;
        while (barrier < (is_last ? log.exits.size() : log.first_barriers[op + 1])) waited += waits[barrier++];
        const int64_t length =
            std::max<int64_t>(ticks_between(log.begins[op], is_last ? log.end : log.begins[op + 1]), 1);
        const float parts =
            std::min(scale * static_cast<float>(waited) / static_cast<float>(length), float{barrier_parts});
        shares[op] = static_cast<uint8_t>(1.5F + parts);
    }
    return true;
}

}  // namespace ptk::ggml
