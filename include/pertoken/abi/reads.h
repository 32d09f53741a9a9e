/* The read tracker, for engines that stream weights from storage. Its totals are always on; its events are recorded
 * while pertoken is on. */
#ifndef PERTOKEN_ABI_READS_H
#define PERTOKEN_ABI_READS_H

#include <pertoken/abi/snapshots.h>

/* A table of layer x kind x source, which lasts as long as the process. A zeroed handle counts nothing. */
typedef struct pertoken_read_tracker {
    uint32_t id;
} pertoken_read_tracker;

/* One read. Any thread that holds a reference may use it. It is null only if memory ran out, and null is accepted as
 * a read that failed. */
typedef struct pertoken_ticket pertoken_ticket;

/* A tracker's cells, within a snapshot. Null is accepted as a table with none. */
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

/* Set `size` to the struct's, and zero what you do not need. */
typedef struct pertoken_read_tracker_spec {
    size_t size;
    const char* name; /* without one, the tracker works but is not exported, and every call makes another */
    uint32_t layers;
    const char* const* kinds; /* up to 64 different names. With none, they are "gate", "up" and "down" */
    size_t kind_count;
} pertoken_read_tracker_spec;

/* Set `size` before you pass one to any call. A read that has ended is completed or failed, never both. */
typedef struct pertoken_read_cell {
    size_t size;
    uint64_t requested_reads;
    uint64_t requested_bytes;
    uint64_t completed_reads;
    uint64_t failed_reads; /* an error, or other than the bytes asked for */
    uint64_t read_bytes;   /* short reads included */
    uint64_t read_ns;
    uint64_t longest_read_ns; /* 0 in a difference */
} pertoken_read_cell;

/* Makes a tracker of at most 65536 cells. It takes a lock, so keep the handle. The same name gives the same tracker,
 * or PERTOKEN_NAME_CLASH if its layers or kinds differ. On an error `out` is zeroed and the loss is counted. */
PERTOKEN_API pertoken_status pertoken_read_tracker_register(const pertoken_read_tracker_spec* spec,
                                                            pertoken_read_tracker* out);

/* Says that the step needed `item` now, and whether it was in memory already. An event only. No lock.
 * PERTOKEN_INVALID_ARGUMENT if an index is out of range. */
PERTOKEN_API pertoken_status pertoken_read_tracker_use(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                                       int64_t item, bool hit);

/* Counts a request for `bytes`, and returns its ticket with one reference. `item` is what is read, such as an expert,
 * or PERTOKEN_NO_ITEM. No lock. With an index out of range the ticket still times and signals its read, but nothing is
 * counted except the loss, and pertoken_ticket_status says so. */
PERTOKEN_API pertoken_ticket* pertoken_ticket_create(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                                     pertoken_read_source source, uint64_t bytes, int64_t item);

/* PERTOKEN_OK if the ticket is counted. */
PERTOKEN_API pertoken_status pertoken_ticket_status(const pertoken_ticket* ticket);

/* A ticket goes with its last reference. One that was never finished stays requested only. */
PERTOKEN_API void pertoken_ticket_retain(pertoken_ticket* ticket);
PERTOKEN_API void pertoken_ticket_release(pertoken_ticket* ticket);

/* Starts the read's clock. A read that is finished without it takes no time. */
PERTOKEN_API void pertoken_ticket_begin(pertoken_ticket* ticket);

/* Ends the read, with the bytes that it got or a negative number for an error. Only the first call counts. It keeps
 * errno. */
PERTOKEN_API void pertoken_ticket_finish(pertoken_ticket* ticket, int64_t read_bytes);

/* The same, for a read that has held up the calling thread since it began. If that thread began the step that it works
 * for, the step has waited, so the time also goes on the ledger's read line. */
PERTOKEN_API void pertoken_ticket_finish_blocking(pertoken_ticket* ticket, int64_t read_bytes);

/* Begins, calls `read`, and finishes as a blocking read with what that returns, which is also the result. `read` must
 * not throw. */
PERTOKEN_API int64_t pertoken_ticket_measure(pertoken_ticket* ticket, int64_t (*read)(void* context), void* context);

/* One acquire load: once it is not pending, all that the finishing thread wrote before is visible. */
PERTOKEN_API pertoken_read_state pertoken_ticket_state(const pertoken_ticket* ticket);

/* Blocks until the read ends or `timeout_ns` has passed (UINT64_MAX for never), and puts that time on the ledger's
 * read line. Returns the state, with the same ordering. */
PERTOKEN_API pertoken_read_state pertoken_ticket_wait(pertoken_ticket* ticket, uint64_t timeout_ns);

/* A snapshot whose one table is this tracker's. */
PERTOKEN_API pertoken_snapshot* pertoken_read_tracker_snapshot(pertoken_read_tracker tracker);

/* A snapshot's tables are sorted by name. Past the last, this returns null. */
PERTOKEN_API const pertoken_read_table* pertoken_snapshot_read_table(const pertoken_snapshot* snapshot, size_t index);

/* The tracker's name, which lasts as long as the snapshot, and its number of layers. */
PERTOKEN_API const char* pertoken_read_table_name(const pertoken_read_table* table);
PERTOKEN_API uint32_t pertoken_read_table_layers(const pertoken_read_table* table);

/* A kind's name, or null past the last. */
PERTOKEN_API const char* pertoken_read_table_kind(const pertoken_read_table* table, uint32_t kind);

/* One cell, or with PERTOKEN_ALL for some indices, the total across those. PERTOKEN_INVALID_ARGUMENT if one is out of
 * range. */
PERTOKEN_API pertoken_status pertoken_read_table_total(const pertoken_read_table* table, int64_t layer, int64_t kind,
                                                       int64_t source, pertoken_read_cell* out);

/* Adds `other` to `cell`, keeping the larger longest time. */
PERTOKEN_API pertoken_status pertoken_read_cell_add(pertoken_read_cell* cell, const pertoken_read_cell* other);

/* To JSON, for pertoken_text_free. */
PERTOKEN_API char* pertoken_read_cell_json(const pertoken_read_cell* cell);
PERTOKEN_API char* pertoken_read_table_json(const pertoken_read_table* table);

/* And back; a table comes in a snapshot of its own. Unknown keys are passed over, and a field that is not there is 0.
 * Anything else gives PERTOKEN_INVALID_ARGUMENT, and leaves `out` as it was. */
PERTOKEN_API pertoken_status pertoken_read_cell_parse(const char* json, pertoken_read_cell* out);
PERTOKEN_API pertoken_status pertoken_read_table_parse(const char* json, pertoken_snapshot** out);

#endif
