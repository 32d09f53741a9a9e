/* Per-step counts. */
#ifndef PERTOKEN_ABI_COUNTS_H
#define PERTOKEN_ABI_COUNTS_H

#include <pertoken/abi/steps.h>

/* One of the constants below, or what pertoken_count_register returned. 0 counts nothing. */
typedef uint32_t pertoken_count_id;

enum {
    PERTOKEN_COUNT_DISPATCHES = 1,
    PERTOKEN_COUNT_BARRIERS = 2,
    PERTOKEN_COUNT_COMMITS = 3,
    PERTOKEN_COUNT_COLD_ALLOCS = 4,
    PERTOKEN_COUNT_RESIDENCY_FLUSHES = 5,
    PERTOKEN_COUNT_SYNC_WAITS = 6, /* an outermost sync span raises this and the next */
    PERTOKEN_COUNT_SYNC_WAIT_NS = 7,
    PERTOKEN_COUNT_EVALS = 8,
    PERTOKEN_COUNT_ITEM_READS = 9,
    PERTOKEN_COUNT_BLOB_READS = 10,
    PERTOKEN_DETAIL_COUNT_END = 64
};

/* Registers a count of the engine's own. The same name gives the same count. It takes a lock, so keep the id. For
 * an empty name, or past the limit on counts, it returns 0. */
PERTOKEN_API pertoken_count_id pertoken_count_register(const char* name);

/* Raises a count, while pertoken is on: a store to memory that only this thread writes. */
PERTOKEN_API void pertoken_count(pertoken_count_id count, uint64_t amount);

/* Counts a wait for the device after the fact, from `start` until now, as a sync span would have. */
PERTOKEN_API void pertoken_sync_wait_since(pertoken_ticks start);

/* A count's name, which lasts as long as the process; null for an id that nobody has. */
PERTOKEN_API const char* pertoken_count_name(pertoken_count_id count);

/* Every count, by id. Set `size` before you pass one to be filled. */
typedef struct pertoken_counts {
    size_t size;
    uint64_t values[PERTOKEN_DETAIL_COUNT_END];
} pertoken_counts;

/* What all threads have counted since the last reset. No lock. If pertoken has never been on, nothing was counted:
 * this and the next return PERTOKEN_NEVER_ENABLED, and leave `out` as it was. */
PERTOKEN_API pertoken_status pertoken_counts_read(pertoken_counts* out);

/* What has been counted for one step. PERTOKEN_UNAVAILABLE for no step, and some 500 steps after its end. */
PERTOKEN_API pertoken_status pertoken_step_counts(pertoken_step step, pertoken_counts* out);

/* Makes pertoken_counts_read start again from 0. Steps, snapshots and exporters see no change. */
PERTOKEN_API void pertoken_counts_reset(void);

/* One line, "label: dispatches=3 barriers=0 ...", without a newline, for pertoken_text_free. With null for `counts` it
 * reads them, or says that they were never enabled. */
PERTOKEN_API char* pertoken_counts_summary(const pertoken_counts* counts, const char* label);

/* Writes that line to stderr. */
PERTOKEN_API void pertoken_counts_print(const pertoken_counts* counts, const char* label);

#endif
