/* Every call of release 0.1's C ABI, with what each gave. Run it with PERTOKEN unset. Never edit it. */
#include <pertoken/pertoken.h>
#include <stdio.h>
#include <string.h>

static int failures;

static void check(bool holds, const char* what, int line) {
    if (!holds) failures += fprintf(stderr, "line %d: %s\n", line, what) != 0;
}
#define CHECK(condition) check(condition, #condition, __LINE__)

/* Frees `text`. */
static bool holds(char* text, const char* part) {
    const bool found = text != NULL && strstr(text, part) != NULL;
    pertoken_text_free(text);
    return found;
}

/* What pertoken.hpp inlines into a program, for a counter or a count. */
static void add_inline(uint32_t slot, uint64_t amount) {
    if (pertoken_detail_slots != NULL) {
        pertoken_detail_slots[slot] += amount;
    } else {
        pertoken_detail_slot_add(slot, amount);
    }
}

static void switch_on(void) {
    pertoken_counts counts = {.size = sizeof counts};
    CHECK(strlen(pertoken_version()) >= 5 && strlen(pertoken_status_text(PERTOKEN_NAME_CLASH)) != 0);
    CHECK(!PERTOKEN_ON() && !pertoken_enabled() && !pertoken_profile_wanted());
    CHECK(pertoken_counts_read(&counts) == PERTOKEN_NEVER_ENABLED);
    pertoken_set_enabled(true);
    CHECK(PERTOKEN_ON() && pertoken_enabled() && pertoken_share() == PERTOKEN_OK);
}

static void use_device(pertoken_step step) {
    const char* const names[] = {"matmul", "norm"};
    const uint64_t ticks[] = {100, 700, 800, 900};
    const uint64_t amounts[] = {4096, 64};
    const pertoken_queue queue = pertoken_queue_create("device", "queue");
    pertoken_buffer_times times = {.size = sizeof times,
                                   .op_count = 2,
                                   .names = names,
                                   .tick_count = 4,
                                   .ticks = ticks,
                                   .ns_per_tick = 10,
                                   .valid_bits = 32,
                                   .busy_ns = 9000,
                                   .step = step,
                                   .bytes = amounts,
                                   .flops = amounts};
    CHECK(pertoken_ops_wanted() && pertoken_queue_report(queue, &times) == PERTOKEN_INVALID_ARGUMENT);
    times.submitted = pertoken_queue_submitted(queue);
    CHECK(pertoken_queue_report(queue, &times) == PERTOKEN_OK);

    pertoken_profile* profile = pertoken_profile_create(&times);
    CHECK(profile->op_ns == 7000 && profile->busy_ns == 9000 && profile->gap_ns == 2000);
    CHECK(profile->invalid_pairs == 0 && profile->row_count == 2 && strstr(profile->text, "matmul") != NULL);
    CHECK(strcmp(profile->rows[1].name, "norm") == 0 && profile->rows[1].count == 1);
    CHECK(profile->rows[1].device_ns == 1000);
    pertoken_profile_free(profile);
}

static void take_step(void) {
    const pertoken_lane lane = pertoken_lane_create("model", PERTOKEN_ROLE_MAIN);
    pertoken_lane_set(lane, "threads", "2");
    pertoken_lane_set_group(lane, "shards", 0);
    const pertoken_site op = pertoken_site_register(PERTOKEN_LINE_OP, "matvec", 3);
    const pertoken_site wait = pertoken_site_register(PERTOKEN_LINE_SYNC, "wait", -1);
    const pertoken_count_id own = pertoken_count_register("cache_moves");
    const pertoken_op_work work = {.size = sizeof work, .bytes = 100, .flops = 200};

    const pertoken_request request = pertoken_request_begin(lane);
    const pertoken_step step = pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 0);
    CHECK(step.id != 0 && pertoken_step_current().id == step.id && pertoken_step_join(step).id == step.id);
    pertoken_request_join(request, step);
    pertoken_span_end(pertoken_span_lap(pertoken_span_begin(op), wait));
    pertoken_span_since(wait, pertoken_now(), step);
    pertoken_sync_wait_since(pertoken_now());
    pertoken_op_since(op, pertoken_now(), &work, step);
    pertoken_count(PERTOKEN_COUNT_DISPATCHES, 5);
    add_inline(own, 2);
    use_device(step);
    pertoken_request_add_tokens(request, 3);
    pertoken_step_end(step);
    pertoken_step_set_tokens(step, 4, 3);
    pertoken_request_end(request);

    pertoken_counts counts = {.size = sizeof counts};
    CHECK(pertoken_step_counts(step, &counts) == PERTOKEN_OK && counts.values[PERTOKEN_COUNT_DISPATCHES] == 5);
    CHECK(counts.values[PERTOKEN_COUNT_SYNC_WAITS] == 3 && counts.values[own] == 2);
    CHECK(strcmp(pertoken_count_name(own), "cache_moves") == 0);
    CHECK(holds(pertoken_counts_summary(&counts, "token"), "dispatches=5"));
    pertoken_counts_print(NULL, "token");
    pertoken_counts_reset();
    CHECK(pertoken_counts_read(&counts) == PERTOKEN_OK && counts.values[own] == 0);
}

static void use_metrics(void) {
    const pertoken_label label = {"disk", "a"};
    const uint64_t bounds[] = {10, 25};
    const double score = 0.5;
    pertoken_metric_spec spec = {
        .size = sizeof spec, .name = "moved", .help = "Moved.", .unit = "bytes", .labels = &label, .label_count = 1};
    pertoken_counter counter;
    pertoken_gauge gauge;
    pertoken_histogram histogram;
    CHECK(pertoken_counter_register(&spec, &counter) == PERTOKEN_OK);
    CHECK(pertoken_gauge_register(&spec, &gauge) == PERTOKEN_NAME_CLASH);
    spec.name = "level";
    CHECK(pertoken_gauge_register(&spec, &gauge) == PERTOKEN_OK);
    spec = (pertoken_metric_spec){.size = sizeof spec, .name = "tiles", .bounds = bounds, .bound_count = 2};
    CHECK(pertoken_histogram_register(&spec, &histogram) == PERTOKEN_OK);

    pertoken_counter_add(counter, 4);
    add_inline(counter.id, 3);
    pertoken_snapshot* earlier = pertoken_snapshot_take();
    pertoken_counter_reset(counter);
    pertoken_counter_add(counter, 2);
    pertoken_gauge_set(gauge, 1);
    pertoken_gauge_add(gauge, 0.5);
    pertoken_histogram_record(histogram, 24);
    pertoken_histogram_record(histogram, 26);
    CHECK(pertoken_counter_value(counter) == 2 && pertoken_gauge_value(gauge) == 1.5);
    CHECK(pertoken_histogram_record_since((pertoken_histogram){0}, pertoken_now()) < UINT64_C(600000000000));
    CHECK(pertoken_decision_record("tile", "gemm", "64x64", &score) == PERTOKEN_OK);

    pertoken_snapshot* later = pertoken_snapshot_take();
    pertoken_snapshot* change = pertoken_snapshot_subtract(later, earlier);
    pertoken_metric metric = {.size = sizeof metric};
    CHECK(pertoken_snapshot_metric(change, pertoken_snapshot_find(change, "moved", &label, 1), &metric) == PERTOKEN_OK);
    CHECK(metric.kind == PERTOKEN_METRIC_COUNTER && metric.counter == 2 && strcmp(metric.unit, "bytes") == 0);
    CHECK(metric.label_count == 1 && strcmp(metric.labels[0].value, "a") == 0);
    CHECK(pertoken_snapshot_metric(later, pertoken_snapshot_metric_count(later), &metric) == PERTOKEN_INVALID_ARGUMENT);
    pertoken_decision decision = {.size = sizeof decision};
    CHECK(pertoken_snapshot_decision_count(later) == 1 &&
          pertoken_snapshot_decision(later, 0, &decision) == PERTOKEN_OK);
    CHECK(decision.has_score && decision.score == 0.5 && strcmp(decision.choice, "64x64") == 0);
    CHECK(holds(pertoken_snapshot_prometheus(later), "moved_bytes_total{disk=\"a\"} 9\n"));
    char* json = pertoken_snapshot_json(later);
    puts(json);
    pertoken_text_free(json);
    pertoken_snapshot_release(earlier);
    pertoken_snapshot_release(later);
    pertoken_snapshot_release(change);

    pertoken_snapshot* alone = pertoken_histogram_snapshot(histogram);
    pertoken_snapshot_retain(alone);
    pertoken_snapshot_release(alone);
    pertoken_histogram_summary summary = {.size = sizeof summary};
    uint64_t median = 0;
    CHECK(pertoken_snapshot_metric(alone, 0, &metric) == PERTOKEN_OK && metric.kind == PERTOKEN_METRIC_HISTOGRAM);
    CHECK(pertoken_distribution_summary(metric.histogram, &summary) == PERTOKEN_OK);
    CHECK(summary.count == 2 && summary.sum == 50 && summary.has_extremes && summary.min == 24 && summary.max == 26);
    CHECK(summary.log2_buckets[4] == 2 && summary.bounds[1] == 25 && summary.counts_up_to[1] == 1);
    CHECK(pertoken_distribution_quantile(metric.histogram, 0.5, &median) == PERTOKEN_OK && median == 24);
    pertoken_snapshot_release(alone);
}

static int64_t read_all(void* bytes) { return *(int64_t*)bytes; }

static void use_reads(void) {
    const char* const kinds[] = {"weights", "scales"};
    const pertoken_read_tracker_spec spec = {
        .size = sizeof spec, .name = "experts", .layers = 2, .kinds = kinds, .kind_count = 2};
    pertoken_read_tracker tracker;
    int64_t bytes = 4096;
    CHECK(pertoken_read_tracker_register(&spec, &tracker) == PERTOKEN_OK);
    CHECK(pertoken_read_tracker_use(tracker, 1, 1, 7, true) == PERTOKEN_OK);

    pertoken_ticket* ticket = pertoken_ticket_create(tracker, 1, 1, PERTOKEN_READ_PREFETCH, 4096, 7);
    CHECK(pertoken_ticket_status(ticket) == PERTOKEN_OK && pertoken_ticket_state(ticket) == PERTOKEN_READ_PENDING);
    CHECK(pertoken_ticket_measure(ticket, read_all, &bytes) == 4096);
    pertoken_ticket_retain(ticket);
    pertoken_ticket_release(ticket);
    CHECK(pertoken_ticket_wait(ticket, UINT64_MAX) == PERTOKEN_READ_COMPLETED);
    pertoken_ticket_release(ticket);
    ticket = pertoken_ticket_create(tracker, 0, 0, PERTOKEN_READ_DEMAND, 100, PERTOKEN_NO_ITEM);
    pertoken_ticket_begin(ticket);
    pertoken_ticket_finish(ticket, 4);
    CHECK(pertoken_ticket_state(ticket) == PERTOKEN_READ_FAILED);
    pertoken_ticket_release(ticket);

    pertoken_snapshot* snapshot = pertoken_read_tracker_snapshot(tracker);
    char* json = pertoken_read_table_json(pertoken_snapshot_read_table(snapshot, 0));
    pertoken_snapshot_release(snapshot);
    CHECK(pertoken_read_table_parse(json, &snapshot) == PERTOKEN_OK);
    pertoken_text_free(json);
    const pertoken_read_table* table = pertoken_snapshot_read_table(snapshot, 0);
    CHECK(strcmp(pertoken_read_table_name(table), "experts") == 0 && pertoken_read_table_layers(table) == 2);
    CHECK(strcmp(pertoken_read_table_kind(table, 1), "scales") == 0);
    pertoken_read_cell total = {.size = sizeof total};
    pertoken_read_cell saved = {.size = sizeof saved};
    CHECK(pertoken_read_table_total(table, PERTOKEN_ALL, PERTOKEN_ALL, PERTOKEN_ALL, &total) == PERTOKEN_OK);
    CHECK(total.requested_reads == 2 && total.requested_bytes == 4196 && total.completed_reads == 1);
    CHECK(total.failed_reads == 1 && total.read_bytes == 4100);
    CHECK(pertoken_read_cell_parse("{\"read_bytes\": 900}", &saved) == PERTOKEN_OK);
    CHECK(pertoken_read_cell_add(&total, &saved) == PERTOKEN_OK && holds(pertoken_read_cell_json(&total), "5000"));
    pertoken_snapshot_release(snapshot);
}

int main(void) {
    switch_on();
    take_step();
    use_reads();
    use_metrics();
    return failures != 0;
}
