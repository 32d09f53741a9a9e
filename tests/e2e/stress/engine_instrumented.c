#include <pertoken/pertoken.h>
#include <stdio.h>

#include "engine.h"

static pertoken_counter steps;
static pertoken_histogram sizes;
static pertoken_gauge tiny;
static pertoken_site op;

void engine_start(void) {
    pertoken_counter_register(&(pertoken_metric_spec){sizeof(pertoken_metric_spec), "steps"}, &steps);
    pertoken_histogram_register(&(pertoken_metric_spec){sizeof(pertoken_metric_spec), "sizes"}, &sizes);
    pertoken_gauge_register(&(pertoken_metric_spec){sizeof(pertoken_metric_spec), "tiny"}, &tiny);
    op = pertoken_site_register(PERTOKEN_LINE_OP, "work", -1);
}

void engine_step(void) { engine_step_around(NULL); }

void engine_step_around(void (*midway)(void)) {
    const pertoken_step step = pertoken_step_begin((pertoken_lane){0}, PERTOKEN_PHASE_DECODE, 1, 1);
    for (int i = 0; i < 4; ++i) pertoken_span_end(pertoken_span_begin(op));
    pertoken_count(PERTOKEN_COUNT_DISPATCHES, 4);
    if (midway != NULL) midway();
    pertoken_counter_add(steps, 1);
    pertoken_histogram_record(sizes, 3);
    pertoken_step_end(step);
}

void engine_chatter(unsigned number) {
    char name[32];
    snprintf(name, sizeof name, "site %u", number % 500);
    pertoken_site_register(PERTOKEN_LINE_HOST, name, -1);
    /* The C library sets errno when it reads this number back. */
    pertoken_gauge_set(tiny, 1.5e-310);
    pertoken_snapshot* snapshot = pertoken_snapshot_take();
    pertoken_text_free(pertoken_snapshot_json(snapshot));
    pertoken_snapshot_release(snapshot);
}

void engine_print(void) { pertoken_counts_print(NULL, "counts"); }

uint64_t engine_steps(uint64_t otherwise) {
    (void)otherwise;
    return pertoken_counter_value(steps);
}
