#include "engine.h"

void engine_start(void) {}
void engine_step(void) {}
void engine_step_around(void (*midway)(void)) { midway(); }
void engine_chatter(unsigned number) { (void)number; }
void engine_print(void) {}
uint64_t engine_steps(uint64_t otherwise) { return otherwise; }
