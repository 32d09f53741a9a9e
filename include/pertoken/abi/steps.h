/* Lanes (engine contexts) and steps (passes on a lane). */
#ifndef PERTOKEN_ABI_STEPS_H
#define PERTOKEN_ABI_STEPS_H

#include <pertoken/abi/base.h>

/* A zeroed handle is the default lane. */
typedef struct pertoken_lane {
    uint32_t id;
} pertoken_lane;

/* A plain value that any thread may use. A zeroed handle is no step, and calls on it do nothing. */
typedef struct pertoken_step {
    uint64_t id;
} pertoken_step;

typedef enum pertoken_role PERTOKEN_DETAIL_OPEN { PERTOKEN_ROLE_MAIN = 0, PERTOKEN_ROLE_DRAFT = 1 } pertoken_role;

typedef enum pertoken_phase PERTOKEN_DETAIL_OPEN {
    PERTOKEN_PHASE_PREFILL = 0,
    PERTOKEN_PHASE_DECODE = 1,
    PERTOKEN_PHASE_MIXED = 2,
    PERTOKEN_PHASE_OTHER = 3
} pertoken_phase;

/* Makes a lane, which lasts as long as the process. Slow. Past the limit on lanes, it returns the default lane. */
PERTOKEN_API pertoken_lane pertoken_lane_create(const char* model, pertoken_role role);

/* Says that this lane is one rank of a model that several lanes or processes share. A group counts a token once. */
PERTOKEN_API void pertoken_lane_set_group(pertoken_lane lane, const char* group, uint32_t rank);

/* Names a setting, such as "threads", that reports show beside the lane. The last value stands. Slow. */
PERTOKEN_API void pertoken_lane_set(pertoken_lane lane, const char* setting, const char* value);

/* Begins a step, and makes it the calling thread's. `input_tokens` are processed and `output_tokens` emitted; pass 0
 * for what is not yet known. Returns no step while pertoken is off, or while 2,048 are open. The step calls take one
 * short process-wide lock, which no reader ever holds. */
PERTOKEN_API pertoken_step pertoken_step_begin(pertoken_lane lane, pertoken_phase phase, uint32_t input_tokens,
                                               uint32_t output_tokens);

/* Ends a step. Ending it again does nothing. */
PERTOKEN_API void pertoken_step_end(pertoken_step step);

/* Corrects a step's tokens, while it is open or soon after its end. Later than that, it counts a late event. */
PERTOKEN_API void pertoken_step_set_tokens(pertoken_step step, uint32_t input_tokens, uint32_t output_tokens);

/* Makes the calling thread work for `step` (or for none) until that ends, and returns the step that it worked for.
 * It is needed only where several steps are open at once. */
PERTOKEN_API pertoken_step pertoken_step_join(pertoken_step step);

/* The step that the calling thread's events go to: its own, else the only open one, else none. No lock. */
PERTOKEN_API pertoken_step pertoken_step_current(void);

#endif
