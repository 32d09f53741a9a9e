/* Counters, gauges, histograms and decisions. They are always on, and last as long as the process. */
#ifndef PERTOKEN_ABI_METRICS_H
#define PERTOKEN_ABI_METRICS_H

#include <pertoken/abi/base.h>

/* Handles are plain values that any thread may use. A zeroed one records nothing and reads as empty; any other must
 * be what its register call gave. */
typedef struct pertoken_counter {
    uint32_t id;
} pertoken_counter;

typedef struct pertoken_gauge {
    uint32_t id;
} pertoken_gauge;

typedef struct pertoken_histogram {
    uint32_t id;
} pertoken_histogram;

/* Labels come in arrays, so this struct never grows. */
typedef struct pertoken_label {
    const char* name;  /* letters, digits and "_"; it starts with no digit or "__", and is not "le" on a histogram */
    const char* value; /* any text. An empty one leaves the label out */
} pertoken_label;

/* Describes one series. Set `size` to the struct's, and zero what you do not need. */
typedef struct pertoken_metric_spec {
    size_t size;
    const char* name; /* without one, the metric works but is not exported, and every call makes another */
    const char* help;
    const char* unit; /* such as "bytes". Prometheus gets "ns" in seconds */
    const pertoken_label* labels;
    size_t label_count;     /* at most 16, in any order */
    const uint64_t* bounds; /* a histogram's upper-inclusive bounds, ascending */
    size_t bound_count;     /* at most 64 */
} pertoken_metric_spec;

/* These resolve a series to a handle. They take a lock, so keep the handle. The same name and labels give the same
 * series, and a name keeps the help, unit and bounds that it was first given. On an error `out` is zeroed and the loss
 * is counted: PERTOKEN_NAME_CLASH if the name is of another kind, PERTOKEN_LIMIT_REACHED or
 * PERTOKEN_INVALID_ARGUMENT. */
PERTOKEN_API pertoken_status pertoken_counter_register(const pertoken_metric_spec* spec, pertoken_counter* out);
PERTOKEN_API pertoken_status pertoken_gauge_register(const pertoken_metric_spec* spec, pertoken_gauge* out);
PERTOKEN_API pertoken_status pertoken_histogram_register(const pertoken_metric_spec* spec, pertoken_histogram* out);

/* A store to memory that only this thread writes. */
PERTOKEN_API void pertoken_counter_add(pertoken_counter counter, uint64_t amount);

/* What all threads have added since the last reset. No lock; its cost grows with the number of threads. */
PERTOKEN_API uint64_t pertoken_counter_value(pertoken_counter counter);

/* Makes pertoken_counter_value start again from 0. Snapshots and exporters go on from the true total. */
PERTOKEN_API void pertoken_counter_reset(pertoken_counter counter);

/* A gauge is one double that all threads share: a change is one atomic exchange. */
PERTOKEN_API void pertoken_gauge_set(pertoken_gauge gauge, double value);
PERTOKEN_API void pertoken_gauge_add(pertoken_gauge gauge, double amount);
PERTOKEN_API double pertoken_gauge_value(pertoken_gauge gauge);

/* A few stores to memory that only this thread writes. A thread's first value takes a lock and 32 KB. */
PERTOKEN_API void pertoken_histogram_record(pertoken_histogram histogram, uint64_t value);

/* Records the nanoseconds from `start` until now, and returns them. */
PERTOKEN_API uint64_t pertoken_histogram_record_since(pertoken_histogram histogram, pertoken_ticks start);

/* Records that `pass` chose `choice` for `subject`. `score` may be null. It takes a lock. The first 4096 of a process
 * are kept; later ones are counted as lost, and return PERTOKEN_LIMIT_REACHED. */
PERTOKEN_API pertoken_status pertoken_decision_record(const char* pass, const char* subject, const char* choice,
                                                      const double* score);

#endif
