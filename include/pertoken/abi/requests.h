/* Requests: one generation each, from its arrival to its last token. They give time to first token and the time
 * between tokens. A request has no text, and its id means nothing outside the process. */
#ifndef PERTOKEN_ABI_REQUESTS_H
#define PERTOKEN_ABI_REQUESTS_H

#include <pertoken/abi/steps.h>

/* A plain value that any thread may use. A zeroed handle is no request, and calls on it do nothing. */
typedef struct pertoken_request {
    uint64_t id;
} pertoken_request;

typedef enum pertoken_ending PERTOKEN_DETAIL_OPEN {
    PERTOKEN_ENDING_UNKNOWN = 0,
    PERTOKEN_ENDING_STOP = 1,   /* the model or a stop word ended it */
    PERTOKEN_ENDING_LENGTH = 2, /* it reached a limit on tokens */
    PERTOKEN_ENDING_CANCELLED = 3,
    PERTOKEN_ENDING_ERROR = 4
} pertoken_ending;

/* A request has arrived: call it before any queue, so that the wait is part of its time to first token. Returns no
 * request while pertoken is off, or while 4096 are open. These calls take the same short lock as those of steps. */
PERTOKEN_API pertoken_request pertoken_request_begin(pertoken_lane lane);

/* The same, for a request that arrived `waited_ns` ago, as in another process. */
PERTOKEN_API pertoken_request pertoken_request_begin_after(pertoken_lane lane, uint64_t waited_ns);

/* Says that `step` works for the request, perhaps among others. Call it while the step is open. The first call ends the
 * request's wait in the queue. */
PERTOKEN_API void pertoken_request_join(pertoken_request request, pertoken_step step);

/* Names the slot that serves the request, for an engine that has a fixed set of them. */
PERTOKEN_API void pertoken_request_set_slot(pertoken_request request, uint32_t slot);

/* Says how many tokens of its prompt came from a cache, and how many were processed. `repeated` are those of the latter
 * that the engine had processed for an earlier request too, or 0 if that is not known. The last call stands. */
PERTOKEN_API void pertoken_request_set_prompt(pertoken_request request, uint32_t cached, uint32_t processed,
                                              uint32_t repeated);

/* The request has lost its place because the cache was full. It waits until it joins a step again. */
PERTOKEN_API void pertoken_request_preempt(pertoken_request request);

/* The request has got `tokens` more output tokens, now. */
PERTOKEN_API void pertoken_request_add_tokens(pertoken_request request, uint32_t tokens);

/* The request has finished, or was given up. Later calls on it do nothing. */
PERTOKEN_API void pertoken_request_end(pertoken_request request);

/* The same, with the reason. */
PERTOKEN_API void pertoken_request_end_as(pertoken_request request, pertoken_ending ending);

#endif
