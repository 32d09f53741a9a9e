// Per-step counts.
#pragma once

#include <pertoken/abi/counts.h>

#include <pertoken/api/base.hpp>

namespace pertoken {

enum class Count : pertoken_count_id {
    dispatches = PERTOKEN_COUNT_DISPATCHES,
    barriers = PERTOKEN_COUNT_BARRIERS,
    commits = PERTOKEN_COUNT_COMMITS,
    cold_allocs = PERTOKEN_COUNT_COLD_ALLOCS,
    residency_flushes = PERTOKEN_COUNT_RESIDENCY_FLUSHES,
    sync_waits = PERTOKEN_COUNT_SYNC_WAITS,
    sync_wait_ns = PERTOKEN_COUNT_SYNC_WAIT_NS,
    evals = PERTOKEN_COUNT_EVALS,
    item_reads = PERTOKEN_COUNT_ITEM_READS,
    blob_reads = PERTOKEN_COUNT_BLOB_READS,
};

inline namespace PERTOKEN_DETAIL_VARIANT {

/// Registers a count of the engine's own. The same name gives the same count. It takes a lock, so keep the result.
inline Count register_count(const char* name) noexcept {
    return static_cast<Count>(PERTOKEN_DETAIL_BUILT ? pertoken_count_register(name) : 0);
}

/// Raises a count, while pertoken is on: an inline store to memory that only this thread writes.
inline void count(Count which, uint64_t amount = 1) noexcept {
    const auto slot = static_cast<uint32_t>(which);
    if (PERTOKEN_ON() && slot < PERTOKEN_DETAIL_COUNT_END) detail::slot_add(slot, amount);
}

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
