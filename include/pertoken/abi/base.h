/* The switch, the clock and sharing. */
#ifndef PERTOKEN_ABI_BASE_H
#define PERTOKEN_ABI_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef PERTOKEN_DETAIL_VISIBILITY
#define PERTOKEN_DETAIL_VISIBILITY "default"
#endif

#ifdef __cplusplus
#define PERTOKEN_DETAIL_DATA extern "C" __attribute__((visibility(PERTOKEN_DETAIL_VISIBILITY)))
#else
#define PERTOKEN_DETAIL_DATA extern __attribute__((visibility(PERTOKEN_DETAIL_VISIBILITY)))
#endif

#if __has_attribute(noplt)
#define PERTOKEN_API PERTOKEN_DETAIL_DATA __attribute__((nothrow, noplt))
#else
#define PERTOKEN_API PERTOKEN_DETAIL_DATA __attribute__((nothrow))
#endif

/* Any enum may gain values. C++ needs a fixed type to hold those that this header does not list. */
#ifdef __cplusplus
#define PERTOKEN_DETAIL_OPEN : uint32_t
#else
#define PERTOKEN_DETAIL_OPEN
#endif

/* Not for calling, but compiled into programs, and so as permanent as the rest: the switch, and the calling thread's
 * totals (null until first use), in which a counter's id or a count's is an index. */
PERTOKEN_DETAIL_DATA int pertoken_detail_enabled;
PERTOKEN_DETAIL_DATA __thread uint64_t* pertoken_detail_slots __attribute__((tls_model("initial-exec")));
PERTOKEN_API void pertoken_detail_slot_add(uint32_t slot, uint64_t amount);

/* PERTOKEN_ON() is pertoken_enabled() as one relaxed load, and the constant 0 under PERTOKEN_DISABLE. */
#ifdef PERTOKEN_DISABLE
#define PERTOKEN_DETAIL_BUILT 0
#define PERTOKEN_ON() 0
#else
#define PERTOKEN_DETAIL_BUILT 1
#define PERTOKEN_ON() (__atomic_load_n(&pertoken_detail_enabled, __ATOMIC_RELAXED) != 0)
#endif

typedef enum pertoken_status PERTOKEN_DETAIL_OPEN {
    PERTOKEN_OK = 0,
    PERTOKEN_INVALID_ARGUMENT = 1,
    PERTOKEN_UNAVAILABLE = 2, /* the system refused, or what was asked for is no longer kept */
    PERTOKEN_NAME_CLASH = 3,
    PERTOKEN_LIMIT_REACHED = 4,
    PERTOKEN_NEVER_ENABLED = 5
} pertoken_status;

/* A reading of pertoken's clock. It means something only to calls of the same process. */
typedef struct pertoken_ticks {
    uint64_t value;
} pertoken_ticks;

/* The library's release, such as "0.2.0". */
PERTOKEN_API const char* pertoken_version(void);

/* A few words that say what a status means, even an unknown one. They last as long as the process. */
PERTOKEN_API const char* pertoken_status_text(pertoken_status status);

/* Frees text that a call returned. Such a call returns null if memory ran out, and null is accepted here. */
PERTOKEN_API void pertoken_text_free(char* text);

/* Turns steps, spans and counts on or off. They start off, unless the environment has PERTOKEN=1. */
PERTOKEN_API void pertoken_set_enabled(bool enabled);

/* Whether they are on. PERTOKEN_ON() costs less. */
PERTOKEN_API bool pertoken_enabled(void);

/* Reads the clock: one instruction where the CPU's counter is reliable. */
PERTOKEN_API pertoken_ticks pertoken_now(void);

/* Lets the pertoken command see this process, as PERTOKEN=1 does from the start. Totals carry over; earlier events do
 * not. Slow. On PERTOKEN_UNAVAILABLE, errno says why, and everything goes on working in private memory. */
PERTOKEN_API pertoken_status pertoken_share(void);

#endif
