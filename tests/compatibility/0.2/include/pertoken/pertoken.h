/* What the second release added to the first one's C header. Never edit it. */
#pragma once

#include "../../../0.1/include/pertoken/pertoken.h"

typedef enum pertoken_ending {
    PERTOKEN_ENDING_UNKNOWN = 0,
    PERTOKEN_ENDING_STOP = 1,
    PERTOKEN_ENDING_LENGTH = 2,
    PERTOKEN_ENDING_CANCELLED = 3,
    PERTOKEN_ENDING_ERROR = 4
} pertoken_ending;

pertoken_request pertoken_request_begin_after(pertoken_lane lane, uint64_t waited_ns);
void pertoken_request_set_slot(pertoken_request request, uint32_t slot);
void pertoken_request_set_prompt(pertoken_request request, uint32_t cached, uint32_t processed, uint32_t repeated);
void pertoken_request_preempt(pertoken_request request);
void pertoken_request_end_as(pertoken_request request, pertoken_ending ending);
void pertoken_ticket_finish_blocking(pertoken_ticket* ticket, int64_t read_bytes);
