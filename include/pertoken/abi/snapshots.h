/* Snapshots: the values of metrics, decisions and read trackers at one moment. */
#ifndef PERTOKEN_ABI_SNAPSHOTS_H
#define PERTOKEN_ABI_SNAPSHOTS_H

#include <pertoken/abi/metrics.h>

/* It never changes, so any thread may read it. The texts and pointers that it hands out last as long as it does. A
 * call that makes one returns null if memory ran out, and null is accepted as one that is empty. */
typedef struct pertoken_snapshot pertoken_snapshot;

/* What a histogram held. */
typedef struct pertoken_distribution pertoken_distribution;

typedef enum pertoken_metric_kind PERTOKEN_DETAIL_OPEN {
    PERTOKEN_METRIC_COUNTER = 0,
    PERTOKEN_METRIC_GAUGE = 1,
    PERTOKEN_METRIC_HISTOGRAM = 2
} pertoken_metric_kind;

/* Set `size` before you pass one of the next three to be filled. */
typedef struct pertoken_metric {
    size_t size;
    const char* name;
    const char* help;
    const char* unit;
    size_t label_count;
    pertoken_label labels[16]; /* sorted by name */
    pertoken_metric_kind kind; /* says which of the next three is set */
    uint64_t counter;
    double gauge;
    const pertoken_distribution* histogram;
} pertoken_metric;

typedef struct pertoken_histogram_summary {
    size_t size;
    uint64_t count;
    uint64_t sum;      /* the low 64 bits */
    uint64_t sum_high; /* the next 64 */
    bool has_extremes; /* false when it is empty, and in a difference */
    uint64_t min;
    uint64_t max;
    uint64_t log2_buckets[16]; /* by floor(log2), with 0 in the first and all from 2^15 in the last */
    size_t bound_count;
    uint64_t bounds[64];
    uint64_t counts_up_to[64]; /* how many values were at most each bound */
} pertoken_histogram_summary;

typedef struct pertoken_decision {
    size_t size;
    const char* pass;
    const char* subject;
    const char* choice;
    bool has_score;
    double score;
} pertoken_decision;

/* Reads everything that has a name, and stops no thread that records. It holds all that was recorded before the call;
 * a value that is recorded during it may be in a histogram's sum and not yet in its count. */
PERTOKEN_API pertoken_snapshot* pertoken_snapshot_take(void);

/* A snapshot whose one metric is this histogram, without its name or labels. */
PERTOKEN_API pertoken_snapshot* pertoken_histogram_snapshot(pertoken_histogram histogram);

/* What happened from `earlier` to `later`. Gauges keep their later value; minima and maxima are dropped. */
PERTOKEN_API pertoken_snapshot* pertoken_snapshot_subtract(const pertoken_snapshot* later,
                                                           const pertoken_snapshot* earlier);

/* A snapshot starts with one reference, and goes with its last. */
PERTOKEN_API void pertoken_snapshot_retain(pertoken_snapshot* snapshot);
PERTOKEN_API void pertoken_snapshot_release(pertoken_snapshot* snapshot);

/* Metrics are sorted by name, then labels; decisions are in the order in which they were made. An index out of range
 * gives PERTOKEN_INVALID_ARGUMENT. */
PERTOKEN_API size_t pertoken_snapshot_metric_count(const pertoken_snapshot* snapshot);
PERTOKEN_API pertoken_status pertoken_snapshot_metric(const pertoken_snapshot* snapshot, size_t index,
                                                      pertoken_metric* out);
PERTOKEN_API size_t pertoken_snapshot_decision_count(const pertoken_snapshot* snapshot);
PERTOKEN_API pertoken_status pertoken_snapshot_decision(const pertoken_snapshot* snapshot, size_t index,
                                                        pertoken_decision* out);

/* The index of the series with this name and exactly these labels, or SIZE_MAX. */
PERTOKEN_API size_t pertoken_snapshot_find(const pertoken_snapshot* snapshot, const char* name,
                                           const pertoken_label* labels, size_t label_count);

/* The snapshot as JSON, and as Prometheus text 0.0.4. Pass the result to pertoken_text_free. */
PERTOKEN_API char* pertoken_snapshot_json(const pertoken_snapshot* snapshot);
PERTOKEN_API char* pertoken_snapshot_prometheus(const pertoken_snapshot* snapshot);

/* Fills `out`. This and the next take null as an empty histogram. */
PERTOKEN_API pertoken_status pertoken_distribution_summary(const pertoken_distribution* distribution,
                                                           pertoken_histogram_summary* out);

/* The value of rank ceil(q * count), within 1%. PERTOKEN_UNAVAILABLE if the histogram is empty, and
 * PERTOKEN_INVALID_ARGUMENT unless `q` is from 0 to 1. */
PERTOKEN_API pertoken_status pertoken_distribution_quantile(const pertoken_distribution* distribution, double q,
                                                            uint64_t* out);

#endif
