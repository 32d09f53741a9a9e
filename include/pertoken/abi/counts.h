/* Per-step counts. */
#ifndef PERTOKEN_ABI_COUNTS_H
#define PERTOKEN_ABI_COUNTS_H

#include <pertoken/abi/base.h>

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

/* Registers a count of the engine's own. The same name gives the same count. It takes a lock, so keep the id. */
PERTOKEN_API pertoken_count_id pertoken_count_register(const char* name);

/* Raises a count, while pertoken is on: a store to memory that only this thread writes. */
PERTOKEN_API void pertoken_count(pertoken_count_id count, uint64_t amount);

#endif
