/* Runs STEPS decode steps of STEP_US microseconds of work, with BETWEEN_US more between them, and prints its own rate.
 */
#include <pertoken/pertoken.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void work(pertoken_site site, double us) {
    const pertoken_span span = pertoken_span_begin(site);
    const double end = now_us(CLOCK_THREAD_CPUTIME_ID) + us;
    while (now_us(CLOCK_THREAD_CPUTIME_ID) < end) {
    }
    pertoken_span_end(span);
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const long steps = strtol(argv[1], NULL, 10);
    const double step_us = strtod(argv[2], NULL);
    const double between_us = strtod(argv[3], NULL);
    const pertoken_lane lane = pertoken_lane_create("paced", PERTOKEN_ROLE_MAIN);
    const pertoken_site op = pertoken_site_register(PERTOKEN_LINE_OP, "work", -1);
    const pertoken_site own = pertoken_site_register(PERTOKEN_LINE_HOST, "bookkeeping", -1);
    double begin = 0;
    for (long i = 0; i < steps; ++i) {
        if (i != 0 && between_us > 0) work(own, between_us);
        const pertoken_step step = pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 1);
        if (i == 0) begin = now_us(CLOCK_MONOTONIC);
        work(op, step_us);
        pertoken_step_end(step);
    }
    printf("%f\n", (double)steps * 1e6 / (now_us(CLOCK_MONOTONIC) - begin));
    return 0;
}
