/* Device time, for an engine that takes its own timestamps on any API: hand them in for the ledger, or profile one
 * command buffer in process. */
#ifndef PERTOKEN_ABI_DEVICES_H
#define PERTOKEN_ABI_DEVICES_H

#include <pertoken/abi/spans.h>

/* A device's queue or stream. A zeroed handle is none. */
typedef struct pertoken_queue {
    uint32_t id;
} pertoken_queue;

/* The timestamps of one command buffer. Zero it, set `size`, and fill in what is known. */
typedef struct pertoken_buffer_times {
    size_t size; /* sizeof(pertoken_buffer_times) */

    /* The ops. Give `names`, or else `sites`, which need no look-up and can be of the lines comm and transfer too. */
    size_t op_count;
    const char* const* names;
    const pertoken_site* sites;
    /* Each op's start and then its end, as the device wrote them. A pair with a zero, with all ones, or that ends
     * before it starts is invalid: it counts as a call, and adds no time. */
    size_t tick_count;
    const uint64_t* ticks;

    /* The device's clock. Without a period, the span from the first start to the last end is taken to be `busy_ns`. */
    double ns_per_tick;
    uint32_t valid_bits; /* 0 means 64 */
    uint64_t busy_ns;    /* how long the device says that the whole buffer took */

    /* Only for pertoken_queue_report(). */
    pertoken_step step;       /* none means the step that was open at `submitted` */
    pertoken_ticks submitted; /* from pertoken_queue_submitted(); required */
    /* One instant on both clocks, with which ops are placed exactly. Give a fresh one now and then, and drift is
     * followed. Without any, a buffer is taken to start when it was submitted, or when the one before it ended. */
    uint64_t calibration_ticks;
    int64_t calibration_ns; /* CLOCK_MONOTONIC; on macOS, CLOCK_UPTIME_RAW */
    /* Each null, or an amount for each op, as in pertoken_op_work. */
    const uint64_t* bytes;
    const uint64_t* flops;
} pertoken_buffer_times;

/* Makes a queue, which lasts as long as the process. Slow. Queues with the same `device` are reported together.
 * Past the limit on queues, it returns none. */
PERTOKEN_API pertoken_queue pertoken_queue_create(const char* device, const char* name);

/* Whether to take timestamps now: pertoken is on, and `pertoken run --every` does not skip this thread's step.
 * No lock. */
PERTOKEN_API bool pertoken_ops_wanted(void);

/* Call it when a buffer with timestamps has been submitted. It returns the time, and holds the step back until
 * pertoken_queue_report() is given that time. A step that waits for ten seconds is reported as incomplete. It takes a
 * short lock. */
PERTOKEN_API pertoken_ticks pertoken_queue_submitted(pertoken_queue queue);

/* Hands in a finished buffer, from any thread. With no valid pair it counts as one op of `busy_ns`, and without that
 * its step stays out of the ledger. It takes a short lock. One that was submitted while pertoken was off is passed
 * over. PERTOKEN_INVALID_ARGUMENT without a queue, a `size` or `submitted`. */
PERTOKEN_API pertoken_status pertoken_queue_report(pertoken_queue queue, const pertoken_buffer_times* times);

/* The ops of one name. Rows come in arrays, so this struct never grows. */
typedef struct pertoken_profile_row {
    const char* name;
    uint64_t count;
    uint64_t device_ns;
} pertoken_profile_row;

/* Where one buffer's time went. The library makes it, and may add fields at its end. */
typedef struct pertoken_profile {
    uint64_t op_ns;   /* during which any op ran, so that ops that overlap count once */
    uint64_t busy_ns; /* as given, and at least from the first start to the last end */
    uint64_t gap_ns;  /* busy_ns - op_ns */
    uint64_t invalid_pairs;
    size_t row_count;                 /* 0 if there were no names, or fewer than two ticks a name */
    const pertoken_profile_row* rows; /* largest first */
    const char* text;                 /* all of this as a table */
} pertoken_profile;

/* Whether the environment has PERTOKEN_PROFILE=1, which turns pertoken on and prints each reported buffer's profile. */
PERTOKEN_API bool pertoken_profile_wanted(void);

/* Works whether pertoken is on or off, and records nothing. Null if `times` is null or has no size, or memory ran
 * out. */
PERTOKEN_API pertoken_profile* pertoken_profile_create(const pertoken_buffer_times* times);

/* Frees a profile, with its rows and text. Null is accepted. */
PERTOKEN_API void pertoken_profile_free(pertoken_profile* profile);

#endif
