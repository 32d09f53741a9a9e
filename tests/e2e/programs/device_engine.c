/* Ten tokens on a made-up device. Its steps come from the static library, and its device times from the shared one
 * that the first argument names, as a probe's would. The second argument is what to do. */
#include <dlfcn.h>
#include <pertoken/pertoken.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { tokens = 10 };

int main(int count, char** arguments) {
    void* probe = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (probe == NULL) return 2;
    __typeof__(&pertoken_queue_create) create = dlsym(probe, "pertoken_queue_create");
    __typeof__(&pertoken_queue_submitted) submitted = dlsym(probe, "pertoken_queue_submitted");
    __typeof__(&pertoken_queue_report) report = dlsym(probe, "pertoken_queue_report");
    const char* mode = arguments[2];
    const pertoken_queue queue = create("gpu", "compute");
    const pertoken_lane lane = pertoken_lane_create("model", PERTOKEN_ROLE_MAIN);
    pertoken_lane_set(lane, "device", "GPU0");

    const char* names[] = {"embed", "matmul"};
    const uint64_t ticks[] = {1000, 1100, 1400, 1600};
    pertoken_buffer_times times[tokens];
    for (int i = 0; i < tokens; ++i) {
        pertoken_step step = {0};
        if (strcmp(mode, "stepless") != 0) step = pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 1);
        const pertoken_span range = pertoken_span_begin(pertoken_site_register(PERTOKEN_LINE_HOST, "token", -1));
        pertoken_span span = pertoken_span_begin(pertoken_site_register(PERTOKEN_LINE_OP, "lookup", -1));
        usleep(10);
        span = pertoken_span_lap(span, pertoken_site_register(PERTOKEN_LINE_SYNC, "wait", -1));
        times[i] = (pertoken_buffer_times){.size = sizeof(times[i]),
                                           .op_count = 2,
                                           .names = names,
                                           .tick_count = 4,
                                           .ticks = ticks,
                                           .ns_per_tick = 1000};
        if (strcmp(mode, "untimed") != 0) times[i].submitted = submitted(queue);
        pertoken_count(PERTOKEN_COUNT_DISPATCHES, 2);
        usleep(1000);
        pertoken_span_end(span);
        pertoken_span_end(range);
        pertoken_step_end(step);
    }
    if (strcmp(mode, "untimed") == 0) return 0;
    /* Longer than a step is kept when nothing is pending. */
    if (strcmp(mode, "late") == 0) sleep(2);
    for (int i = 0; i < tokens; ++i) {
        if (i == 7 && strcmp(mode, "killed") == 0) raise(SIGKILL);
        report(queue, &times[i]);
    }
    return 0;
}
