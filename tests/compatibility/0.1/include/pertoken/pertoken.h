/* Release 0.1's C header, without its comments: what a binary of that time was compiled with. Never edit it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifndef PERTOKEN_DETAIL_VISIBILITY
#define PERTOKEN_DETAIL_VISIBILITY "default"
#endif
#ifdef __cplusplus
#define PERTOKEN_DETAIL_DATA extern "C" __attribute__((visibility(PERTOKEN_DETAIL_VISIBILITY)))
#else
#define PERTOKEN_DETAIL_DATA extern __attribute__((visibility(PERTOKEN_DETAIL_VISIBILITY)))
#endif
#if __has_attribute(noplt)
#define PERTOKEN_API PERTOKEN_DETAIL_DATA __attribute__((nothrow, noplt))
#else
#define PERTOKEN_API PERTOKEN_DETAIL_DATA __attribute__((nothrow))
#endif
#ifdef __cplusplus
#define PERTOKEN_DETAIL_OPEN : uint32_t
#else
#define PERTOKEN_DETAIL_OPEN
#endif
PERTOKEN_DETAIL_DATA int pertoken_detail_enabled;
PERTOKEN_DETAIL_DATA __thread uint64_t* pertoken_detail_slots __attribute__((tls_model("initial-exec")));
PERTOKEN_API void pertoken_detail_slot_add(uint32_t slot, uint64_t amount);
#ifdef PERTOKEN_DISABLE
#define PERTOKEN_DETAIL_BUILT 0
#define PERTOKEN_ON() 0
#else
#define PERTOKEN_DETAIL_BUILT 1
#define PERTOKEN_ON() (__atomic_load_n(&pertoken_detail_enabled, __ATOMIC_RELAXED) != 0)
#endif
typedef enum pertoken_status PERTOKEN_DETAIL_OPEN {
    PERTOKEN_OK = 0,
    PERTOKEN_INVALID_ARGUMENT = 1,
    PERTOKEN_UNAVAILABLE = 2,
    PERTOKEN_NAME_CLASH = 3,
    PERTOKEN_LIMIT_REACHED = 4,
    PERTOKEN_NEVER_ENABLED = 5
} pertoken_status;
typedef struct pertoken_ticks {
    uint64_t value;
} pertoken_ticks;
PERTOKEN_API const char* pertoken_version(void);
PERTOKEN_API const char* pertoken_status_text(pertoken_status status);
PERTOKEN_API void pertoken_text_free(char* text);
PERTOKEN_API void pertoken_set_enabled(bool enabled);
PERTOKEN_API bool pertoken_enabled(void);
PERTOKEN_API pertoken_ticks pertoken_now(void);
PERTOKEN_API pertoken_status pertoken_share(void);
typedef struct pertoken_lane {
    uint32_t id;
} pertoken_lane;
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
PERTOKEN_API pertoken_lane pertoken_lane_create(const char* model, pertoken_role role);
PERTOKEN_API void pertoken_lane_set_group(pertoken_lane lane, const char* group, uint32_t rank);
PERTOKEN_API void pertoken_lane_set(pertoken_lane lane, const char* setting, const char* value);
PERTOKEN_API pertoken_step pertoken_step_begin(pertoken_lane lane, pertoken_phase phase, uint32_t input_tokens,
                                               uint32_t output_tokens);
PERTOKEN_API void pertoken_step_end(pertoken_step step);
PERTOKEN_API void pertoken_step_set_tokens(pertoken_step step, uint32_t input_tokens, uint32_t output_tokens);
PERTOKEN_API pertoken_step pertoken_step_join(pertoken_step step);
PERTOKEN_API pertoken_step pertoken_step_current(void);
typedef uint32_t pertoken_count_id;
enum {
    PERTOKEN_COUNT_DISPATCHES = 1,
    PERTOKEN_COUNT_BARRIERS = 2,
    PERTOKEN_COUNT_COMMITS = 3,
    PERTOKEN_COUNT_COLD_ALLOCS = 4,
    PERTOKEN_COUNT_RESIDENCY_FLUSHES = 5,
    PERTOKEN_COUNT_SYNC_WAITS = 6,
    PERTOKEN_COUNT_SYNC_WAIT_NS = 7,
    PERTOKEN_COUNT_EVALS = 8,
    PERTOKEN_COUNT_ITEM_READS = 9,
    PERTOKEN_COUNT_BLOB_READS = 10,
    PERTOKEN_DETAIL_COUNT_END = 64
};
PERTOKEN_API pertoken_count_id pertoken_count_register(const char* name);
PERTOKEN_API void pertoken_count(pertoken_count_id count, uint64_t amount);
PERTOKEN_API void pertoken_sync_wait_since(pertoken_ticks start);
PERTOKEN_API const char* pertoken_count_name(pertoken_count_id count);
typedef struct pertoken_counts {
    size_t size;
    uint64_t values[PERTOKEN_DETAIL_COUNT_END];
} pertoken_counts;
PERTOKEN_API pertoken_status pertoken_counts_read(pertoken_counts* out);
PERTOKEN_API pertoken_status pertoken_step_counts(pertoken_step step, pertoken_counts* out);
PERTOKEN_API void pertoken_counts_reset(void);
PERTOKEN_API char* pertoken_counts_summary(const pertoken_counts* counts, const char* label);
PERTOKEN_API void pertoken_counts_print(const pertoken_counts* counts, const char* label);
typedef enum pertoken_line PERTOKEN_DETAIL_OPEN {
    PERTOKEN_LINE_OP = 0,
    PERTOKEN_LINE_COMM = 1,
    PERTOKEN_LINE_READ = 2,
    PERTOKEN_LINE_TRANSFER = 3,
    PERTOKEN_LINE_GAP = 4,
    PERTOKEN_LINE_ALLOC = 5,
    PERTOKEN_LINE_ENCODE = 6,
    PERTOKEN_LINE_SAMPLE = 7,
    PERTOKEN_LINE_SYNC = 8,
    PERTOKEN_LINE_HOST = 9
} pertoken_line;
typedef struct pertoken_site {
    uint32_t id;
} pertoken_site;
typedef struct pertoken_span {
    uint32_t id;
} pertoken_span;
PERTOKEN_API pertoken_site pertoken_site_register(pertoken_line line, const char* name, int32_t layer);
PERTOKEN_API pertoken_span pertoken_span_begin(pertoken_site site);
PERTOKEN_API void pertoken_span_end(pertoken_span span);
PERTOKEN_API pertoken_span pertoken_span_lap(pertoken_span span, pertoken_site next);
PERTOKEN_API void pertoken_span_since(pertoken_site site, pertoken_ticks start, pertoken_step step);
typedef struct pertoken_op_work {
    size_t size;
    uint64_t bytes;
    uint64_t flops;
} pertoken_op_work;
PERTOKEN_API void pertoken_op_since(pertoken_site site, pertoken_ticks start, const pertoken_op_work* work,
                                    pertoken_step step);
typedef struct pertoken_queue {
    uint32_t id;
} pertoken_queue;
typedef struct pertoken_buffer_times {
    size_t size;
    size_t op_count;
    const char* const* names;
    const pertoken_site* sites;
    size_t tick_count;
    const uint64_t* ticks;
    double ns_per_tick;
    uint32_t valid_bits;
    uint64_t busy_ns;
    pertoken_step step;
    pertoken_ticks submitted;
    uint64_t calibration_ticks;
    int64_t calibration_ns;
    const uint64_t* bytes;
    const uint64_t* flops;
} pertoken_buffer_times;
PERTOKEN_API pertoken_queue pertoken_queue_create(const char* device, const char* name);
PERTOKEN_API bool pertoken_ops_wanted(void);
PERTOKEN_API pertoken_ticks pertoken_queue_submitted(pertoken_queue queue);
PERTOKEN_API pertoken_status pertoken_queue_report(pertoken_queue queue, const pertoken_buffer_times* times);
typedef struct pertoken_profile_row {
    const char* name;
    uint64_t count;
    uint64_t device_ns;
} pertoken_profile_row;
typedef struct pertoken_profile {
    uint64_t op_ns;
    uint64_t busy_ns;
    uint64_t gap_ns;
    uint64_t invalid_pairs;
    size_t row_count;
    const pertoken_profile_row* rows;
    const char* text;
} pertoken_profile;
PERTOKEN_API bool pertoken_profile_wanted(void);
PERTOKEN_API pertoken_profile* pertoken_profile_create(const pertoken_buffer_times* times);
PERTOKEN_API void pertoken_profile_free(pertoken_profile* profile);
typedef struct pertoken_counter {
    uint32_t id;
} pertoken_counter;
typedef struct pertoken_gauge {
    uint32_t id;
} pertoken_gauge;
typedef struct pertoken_histogram {
    uint32_t id;
} pertoken_histogram;
typedef struct pertoken_label {
    const char* name;
    const char* value;
} pertoken_label;
typedef struct pertoken_metric_spec {
    size_t size;
    const char* name;
    const char* help;
    const char* unit;
    const pertoken_label* labels;
    size_t label_count;
    const uint64_t* bounds;
    size_t bound_count;
} pertoken_metric_spec;
PERTOKEN_API pertoken_status pertoken_counter_register(const pertoken_metric_spec* spec, pertoken_counter* out);
PERTOKEN_API pertoken_status pertoken_gauge_register(const pertoken_metric_spec* spec, pertoken_gauge* out);
PERTOKEN_API pertoken_status pertoken_histogram_register(const pertoken_metric_spec* spec, pertoken_histogram* out);
PERTOKEN_API void pertoken_counter_add(pertoken_counter counter, uint64_t amount);
PERTOKEN_API uint64_t pertoken_counter_value(pertoken_counter counter);
PERTOKEN_API void pertoken_counter_reset(pertoken_counter counter);
PERTOKEN_API void pertoken_gauge_set(pertoken_gauge gauge, double value);
PERTOKEN_API void pertoken_gauge_add(pertoken_gauge gauge, double amount);
PERTOKEN_API double pertoken_gauge_value(pertoken_gauge gauge);
PERTOKEN_API void pertoken_histogram_record(pertoken_histogram histogram, uint64_t value);
PERTOKEN_API uint64_t pertoken_histogram_record_since(pertoken_histogram histogram, pertoken_ticks start);
PERTOKEN_API pertoken_status pertoken_decision_record(const char* pass, const char* subject, const char* choice,
                                                      const double* score);
typedef struct pertoken_snapshot pertoken_snapshot;
typedef struct pertoken_distribution pertoken_distribution;
typedef enum pertoken_metric_kind PERTOKEN_DETAIL_OPEN {
    PERTOKEN_METRIC_COUNTER = 0,
    PERTOKEN_METRIC_GAUGE = 1,
    PERTOKEN_METRIC_HISTOGRAM = 2
} pertoken_metric_kind;
typedef struct pertoken_metric {
    size_t size;
    const char* name;
    const char* help;
    const char* unit;
    size_t label_count;
    pertoken_label labels[16];
    pertoken_metric_kind kind;
    uint64_t counter;
    double gauge;
    const pertoken_distribution* histogram;
} pertoken_metric;
typedef struct pertoken_histogram_summary {
    size_t size;
    uint64_t count;
    uint64_t sum;
    uint64_t sum_high;
    bool has_extremes;
    uint64_t min;
    uint64_t max;
    uint64_t log2_buckets[16];
    size_t bound_count;
    uint64_t bounds[64];
    uint64_t counts_up_to[64];
} pertoken_histogram_summary;
typedef struct pertoken_decision {
    size_t size;
    const char* pass;
    const char* subject;
    const char* choice;
    bool has_score;
    double score;
} pertoken_decision;
PERTOKEN_API pertoken_snapshot* pertoken_snapshot_take(void);
PERTOKEN_API pertoken_snapshot* pertoken_histogram_snapshot(pertoken_histogram histogram);
PERTOKEN_API pertoken_snapshot* pertoken_snapshot_subtract(const pertoken_snapshot* later,
                                                           const pertoken_snapshot* earlier);
PERTOKEN_API void pertoken_snapshot_retain(pertoken_snapshot* snapshot);
PERTOKEN_API void pertoken_snapshot_release(pertoken_snapshot* snapshot);
PERTOKEN_API size_t pertoken_snapshot_metric_count(const pertoken_snapshot* snapshot);
PERTOKEN_API pertoken_status pertoken_snapshot_metric(const pertoken_snapshot* snapshot, size_t index,
                                                      pertoken_metric* out);
PERTOKEN_API size_t pertoken_snapshot_decision_count(const pertoken_snapshot* snapshot);
PERTOKEN_API pertoken_status pertoken_snapshot_decision(const pertoken_snapshot* snapshot, size_t index,
                                                        pertoken_decision* out);
PERTOKEN_API size_t pertoken_snapshot_find(const pertoken_snapshot* snapshot, const char* name,
                                           const pertoken_label* labels, size_t label_count);
PERTOKEN_API char* pertoken_snapshot_json(const pertoken_snapshot* snapshot);
PERTOKEN_API char* pertoken_snapshot_prometheus(const pertoken_snapshot* snapshot);
PERTOKEN_API pertoken_status pertoken_distribution_summary(const pertoken_distribution* distribution,
                                                           pertoken_histogram_summary* out);
PERTOKEN_API pertoken_status pertoken_distribution_quantile(const pertoken_distribution* distribution, double q,
                                                            uint64_t* out);
typedef struct pertoken_read_tracker {
    uint32_t id;
} pertoken_read_tracker;
typedef struct pertoken_ticket pertoken_ticket;
typedef struct pertoken_read_table pertoken_read_table;
typedef enum pertoken_read_source PERTOKEN_DETAIL_OPEN {
    PERTOKEN_READ_PREFILL = 0,
    PERTOKEN_READ_DEMAND = 1,
    PERTOKEN_READ_PREFETCH = 2
} pertoken_read_source;
typedef enum pertoken_read_state PERTOKEN_DETAIL_OPEN {
    PERTOKEN_READ_PENDING = 0,
    PERTOKEN_READ_COMPLETED = 1,
    PERTOKEN_READ_FAILED = 2
} pertoken_read_state;
enum { PERTOKEN_ALL = -1, PERTOKEN_NO_ITEM = -1 };
typedef struct pertoken_read_tracker_spec {
    size_t size;
    const char* name;
    uint32_t layers;
    const char* const* kinds;
    size_t kind_count;
} pertoken_read_tracker_spec;
typedef struct pertoken_read_cell {
    size_t size;
    uint64_t requested_reads;
    uint64_t requested_bytes;
    uint64_t completed_reads;
    uint64_t failed_reads;
    uint64_t read_bytes;
    uint64_t read_ns;
    uint64_t longest_read_ns;
} pertoken_read_cell;
PERTOKEN_API pertoken_status pertoken_read_tracker_register(const pertoken_read_tracker_spec* spec,
                                                            pertoken_read_tracker* out);
PERTOKEN_API pertoken_status pertoken_read_tracker_use(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                                       int64_t item, bool hit);
PERTOKEN_API pertoken_ticket* pertoken_ticket_create(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                                     pertoken_read_source source, uint64_t bytes, int64_t item);
PERTOKEN_API pertoken_status pertoken_ticket_status(const pertoken_ticket* ticket);
PERTOKEN_API void pertoken_ticket_retain(pertoken_ticket* ticket);
PERTOKEN_API void pertoken_ticket_release(pertoken_ticket* ticket);
PERTOKEN_API void pertoken_ticket_begin(pertoken_ticket* ticket);
PERTOKEN_API void pertoken_ticket_finish(pertoken_ticket* ticket, int64_t read_bytes);
PERTOKEN_API int64_t pertoken_ticket_measure(pertoken_ticket* ticket, int64_t (*read)(void* context), void* context);
PERTOKEN_API pertoken_read_state pertoken_ticket_state(const pertoken_ticket* ticket);
PERTOKEN_API pertoken_read_state pertoken_ticket_wait(pertoken_ticket* ticket, uint64_t timeout_ns);
PERTOKEN_API pertoken_snapshot* pertoken_read_tracker_snapshot(pertoken_read_tracker tracker);
PERTOKEN_API const pertoken_read_table* pertoken_snapshot_read_table(const pertoken_snapshot* snapshot, size_t index);
PERTOKEN_API const char* pertoken_read_table_name(const pertoken_read_table* table);
PERTOKEN_API uint32_t pertoken_read_table_layers(const pertoken_read_table* table);
PERTOKEN_API const char* pertoken_read_table_kind(const pertoken_read_table* table, uint32_t kind);
PERTOKEN_API pertoken_status pertoken_read_table_total(const pertoken_read_table* table, int64_t layer, int64_t kind,
                                                       int64_t source, pertoken_read_cell* out);
PERTOKEN_API pertoken_status pertoken_read_cell_add(pertoken_read_cell* cell, const pertoken_read_cell* other);
PERTOKEN_API char* pertoken_read_cell_json(const pertoken_read_cell* cell);
PERTOKEN_API char* pertoken_read_table_json(const pertoken_read_table* table);
PERTOKEN_API pertoken_status pertoken_read_cell_parse(const char* json, pertoken_read_cell* out);
PERTOKEN_API pertoken_status pertoken_read_table_parse(const char* json, pertoken_snapshot** out);
typedef struct pertoken_request {
    uint64_t id;
} pertoken_request;
PERTOKEN_API pertoken_request pertoken_request_begin(pertoken_lane lane);
PERTOKEN_API void pertoken_request_join(pertoken_request request, pertoken_step step);
PERTOKEN_API void pertoken_request_add_tokens(pertoken_request request, uint32_t tokens);
PERTOKEN_API void pertoken_request_end(pertoken_request request);
