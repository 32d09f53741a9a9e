/* Every part of pertoken from C: metrics, a decision, steps, spans, counts and reads. It prints a snapshot as JSON. */
#include <inttypes.h>
#include <locale.h>
#include <pertoken/pertoken.h>
#include <stdio.h>

enum { BLOCK_BYTES = 4096 };

static int64_t read_block(void* file) {
    char block[BLOCK_BYTES];
    return (int64_t)fread(block, 1, sizeof block, file);
}

static bool worked(pertoken_status status) {
    if (status != PERTOKEN_OK) fprintf(stderr, "pertoken: %s\n", pertoken_status_text(status));
    return status == PERTOKEN_OK;
}

int main(void) {
    setlocale(LC_ALL, "");
    pertoken_set_enabled(true);

    const pertoken_label labels[] = {{"backend", "cpu"}};
    const pertoken_metric_spec graphs_spec = {
        .size = sizeof graphs_spec, .name = "graphs", .help = "Graphs built.", .labels = labels, .label_count = 1};
    const pertoken_metric_spec fill_spec = {.size = sizeof fill_spec, .name = "cache_fill"};
    const pertoken_metric_spec load_spec = {.size = sizeof load_spec, .name = "load", .unit = "ns"};
    const pertoken_read_tracker_spec tracker_spec = {.size = sizeof tracker_spec, .name = "blocks", .layers = 1};
    pertoken_counter graphs;
    pertoken_gauge fill;
    pertoken_histogram load;
    pertoken_read_tracker tracker;
    FILE* file = fopen("/dev/zero", "rb");
    if (file == NULL || !worked(pertoken_counter_register(&graphs_spec, &graphs)) ||
        !worked(pertoken_gauge_register(&fill_spec, &fill)) ||
        !worked(pertoken_histogram_register(&load_spec, &load)) ||
        !worked(pertoken_read_tracker_register(&tracker_spec, &tracker))) {
        return 1;
    }
    pertoken_decision_record("placement", "layer 0", "cpu", NULL);

    const pertoken_lane lane = pertoken_lane_create("toy-1m", PERTOKEN_ROLE_MAIN);
    const pertoken_site reading = pertoken_site_register(PERTOKEN_LINE_READ, "load block", 0);
    const pertoken_site encoding = pertoken_site_register(PERTOKEN_LINE_ENCODE, "build graph", -1);
    for (int token = 0; token < 2; ++token) {
        const pertoken_step step = pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 1);

        pertoken_span span = pertoken_span_begin(reading);
        const pertoken_ticks start = pertoken_now();
        pertoken_ticket* ticket =
            pertoken_ticket_create(tracker, 0, 0, PERTOKEN_READ_DEMAND, BLOCK_BYTES, PERTOKEN_NO_ITEM);
        pertoken_ticket_measure(ticket, read_block, file);
        pertoken_ticket_release(ticket);
        pertoken_histogram_record_since(load, start);

        span = pertoken_span_lap(span, encoding);
        pertoken_counter_add(graphs, 1);
        pertoken_count(PERTOKEN_COUNT_DISPATCHES, 28);
        pertoken_span_end(span);

        pertoken_gauge_add(fill, 1.0 / 3);
        pertoken_step_end(step);
    }
    fclose(file);

    pertoken_counts_print(NULL, "two tokens");
    fprintf(stderr, "%" PRIu64 " graphs\n", pertoken_counter_value(graphs));
    pertoken_snapshot* snapshot = pertoken_snapshot_take();
    char* json = pertoken_snapshot_json(snapshot);
    if (json != NULL) puts(json);
    pertoken_text_free(json);
    pertoken_snapshot_release(snapshot);
    return 0;
}
