/* What the host runs under stress: an engine with pertoken, one without, or real ggml for the preloaded probe. */
#pragma once

#include <stdint.h>

void engine_start(void);
/* One step. With pertoken it is 15 ring records, and raises the counter "steps". */
void engine_step(void);
/* The same, with a call to `midway`. With pertoken, the step is open during that call. */
void engine_step_around(void (*midway)(void));
/* The slow calls: it registers a name that depends on `number`, and writes a snapshot as text. */
void engine_chatter(unsigned number);
/* Prints a line on stderr. */
void engine_print(void);
/* The steps of this process as the engine counts them, or `otherwise` if it does not. */
uint64_t engine_steps(uint64_t otherwise);
