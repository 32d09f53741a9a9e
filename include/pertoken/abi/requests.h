/* Requests: one generation each, from its arrival to its last token. They give time to first token and the time
 * between tokens. A request has no text, and its id means nothing outside the process. */
#ifndef PERTOKEN_ABI_REQUESTS_H
#define PERTOKEN_ABI_REQUESTS_H

#include <pertoken/abi/steps.h>

/* A plain value that any thread may use. A zeroed handle is no request, and calls on it do nothing. */
typedef struct pertoken_request {
    uint64_t id;
} pertoken_request;

/* A request has arrived: call it before any queue, so that the wait is part of its time to first token. Returns no
 * request while pertoken is off, or while 4096 are open. These calls take the same short lock as those of steps. */
PERTOKEN_API pertoken_request pertoken_request_begin(pertoken_lane lane);

/* Says that `step` works for the request, perhaps among others. Call it while the step is open. */
PERTOKEN_API void pertoken_request_join(pertoken_request request, pertoken_step step);

/* The request has got `tokens` more output tokens, now. */
PERTOKEN_API void pertoken_request_add_tokens(pertoken_request request, uint32_t tokens);

/* The request has finished, or was given up. Later calls on it do nothing. */
PERTOKEN_API void pertoken_request_end(pertoken_request request);

#endif
