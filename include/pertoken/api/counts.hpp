// Per-step counts.
#pragma once

#include <pertoken/abi/counts.h>

#include <optional>
#include <pertoken/api/base.hpp>
#include <pertoken/api/text.hpp>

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

/// Every count at one moment.
class Counts {
public:
    explicit Counts(const pertoken_counts& counts) noexcept : counts_(counts) {}

    /// 0 for a count that nobody has.
    uint64_t operator[](Count which) const noexcept {
        const auto id = static_cast<uint32_t>(which);
        return id < PERTOKEN_DETAIL_COUNT_END ? counts_.values[id] : 0;
    }
    /// One line: "label: dispatches=3 barriers=0 ...".
    Text summary(detail::CString label) const noexcept { return Text{pertoken_counts_summary(&counts_, label.text)}; }

private:
    pertoken_counts counts_;
};

inline namespace PERTOKEN_DETAIL_VARIANT {

/// Registers a count of the engine's own. The same name gives the same count. It takes a lock, so keep the result.
inline Count register_count(detail::CString name) noexcept {
    return static_cast<Count>(PERTOKEN_DETAIL_BUILT ? pertoken_count_register(name.text) : 0);
}

/// Raises a count, while pertoken is on: an inline store to memory that only this thread writes.
inline void count(Count which, uint64_t amount = 1) noexcept {
    const auto slot = static_cast<uint32_t>(which);
    if (PERTOKEN_ON() && slot < PERTOKEN_DETAIL_COUNT_END) detail::slot_add(slot, amount);
}

/// Counts a wait for the device after the fact, from `start` until now, as a sync span would have.
inline void sync_wait_since(Ticks start) noexcept {
    if (PERTOKEN_ON()) pertoken_sync_wait_since(start);
}

/// What all threads have counted since reset_counts(). None if pertoken has never been on.
inline std::optional<Counts> counts() noexcept {
    pertoken_counts values{sizeof values, {}};
    if (!PERTOKEN_DETAIL_BUILT || pertoken_counts_read(&values) != PERTOKEN_OK) return {};
    return Counts{values};
}

/// What has been counted for one step: counts(step.id()). None if it began while pertoken was off, and some 500 steps
/// after its end.
inline std::optional<Counts> counts(pertoken_step step) noexcept {
    pertoken_counts values{sizeof values, {}};
    if (!PERTOKEN_DETAIL_BUILT || pertoken_step_counts(step, &values) != PERTOKEN_OK) return {};
    return Counts{values};
}

/// Makes counts() start again from 0. Steps, snapshots and exporters see no change.
inline void reset_counts() noexcept {
    if (PERTOKEN_DETAIL_BUILT) pertoken_counts_reset();
}

/// Writes the summary of counts() to stderr, or says that they were never enabled.
inline void print_counts(detail::CString label) noexcept {
    if (PERTOKEN_DETAIL_BUILT) pertoken_counts_print(nullptr, label.text);
}

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
