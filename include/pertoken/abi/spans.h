/* Spans: stretches of a thread's time, each on one line of the ledger. */
#ifndef PERTOKEN_ABI_SPANS_H
#define PERTOKEN_ABI_SPANS_H

#include <pertoken/abi/steps.h>

/* The ledger's lines. A span may be of any but `gap`. */
typedef enum pertoken_line PERTOKEN_DETAIL_OPEN {
    PERTOKEN_LINE_OP = 0,
    PERTOKEN_LINE_COMM = 1,
    PERTOKEN_LINE_READ = 2,
    PERTOKEN_LINE_TRANSFER = 3,
    PERTOKEN_LINE_GAP = 4,
    PERTOKEN_LINE_ALLOC = 5,
    PERTOKEN_LINE_ENCODE = 6,
    PERTOKEN_LINE_SAMPLE = 7,
    PERTOKEN_LINE_SYNC = 8,
    PERTOKEN_LINE_HOST = 9
} pertoken_line;

/* A registered line and name. A zeroed handle records nothing. */
typedef struct pertoken_site {
    uint32_t id;
} pertoken_site;

/* An open span. A zeroed handle is none. */
typedef struct pertoken_span {
    uint32_t id;
} pertoken_span;

/* Registers a site, with the model layer that it belongs to or -1. The same arguments give the same site. It takes a
 * lock, so keep the handle. Names must come from a bounded set: put no token or request number in one. For `gap`
 * or an unknown line it counts the loss, and returns a zeroed handle. */
PERTOKEN_API pertoken_site pertoken_site_register(pertoken_line line, const char* name, int32_t layer);

/* Begins a span: one clock read and a few stores. Returns none while pertoken is off. */
PERTOKEN_API pertoken_span pertoken_span_begin(pertoken_site site);

/* Ends a span, on the thread that began it, at the same cost. Ending none does nothing. */
PERTOKEN_API void pertoken_span_end(pertoken_span span);

/* Ends a span and begins the next, on one clock read. */
PERTOKEN_API pertoken_span pertoken_span_lap(pertoken_span span, pertoken_site next);

/* Records a span after the fact, from `start` until now, for `step` or else the calling thread's. `start` may come
 * from another thread, which suits tasks that move between threads. */
PERTOKEN_API void pertoken_span_since(pertoken_site site, pertoken_ticks start, pertoken_step step);

/* What one run of an op handled, from which reports give GB/s, GFLOP/s and the bandwidth's limit. Set `size` to the
 * struct's. 0 means unknown; so does an amount of 2^56 or more, which is counted as a loss. */
typedef struct pertoken_op_work {
    size_t size;
    uint64_t bytes; /* that it must read and write */
    uint64_t flops; /* a multiply-add is two */
} pertoken_op_work;

/* pertoken_span_since for an op, a collective or a copy whose work is known. `work` may be null. */
PERTOKEN_API void pertoken_op_since(pertoken_site site, pertoken_ticks start, const pertoken_op_work* work,
                                    pertoken_step step);

#endif
