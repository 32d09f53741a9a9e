//! The C ABI, as far as this crate uses it. `include/pertoken/abi` documents it, and `check` tests this copy.
//!
//! Any call may be made from any thread, and none keeps a pointer to text. So a call is sound when its pointers are
//! good for its duration, and each of its handles is zero or came from the library. The safe types see to both: none
//! can be made from a raw handle.
#![allow(non_camel_case_types)]

use std::ffi::c_char;
use std::sync::atomic::AtomicI32;

#[macro_use]
mod declare;
#[cfg(test)]
mod check;
#[cfg(any(test, all(feature = "metal", target_vendor = "apple")))]
#[cfg_attr(test, allow(dead_code))]
pub mod metal;

extern "C" {
    pub static pertoken_detail_enabled: AtomicI32;
}

constants! {
    PERTOKEN_OK: u32 = 0;
    PERTOKEN_INVALID_ARGUMENT: u32 = 1;
    PERTOKEN_UNAVAILABLE: u32 = 2;
    PERTOKEN_NAME_CLASH: u32 = 3;
    PERTOKEN_LIMIT_REACHED: u32 = 4;
    PERTOKEN_NEVER_ENABLED: u32 = 5;
    PERTOKEN_ROLE_MAIN: u32 = 0;
    PERTOKEN_ROLE_DRAFT: u32 = 1;
    PERTOKEN_PHASE_PREFILL: u32 = 0;
    PERTOKEN_PHASE_DECODE: u32 = 1;
    PERTOKEN_PHASE_MIXED: u32 = 2;
    PERTOKEN_PHASE_OTHER: u32 = 3;
    PERTOKEN_ENDING_UNKNOWN: u32 = 0;
    PERTOKEN_ENDING_STOP: u32 = 1;
    PERTOKEN_ENDING_LENGTH: u32 = 2;
    PERTOKEN_ENDING_CANCELLED: u32 = 3;
    PERTOKEN_ENDING_ERROR: u32 = 4;
    PERTOKEN_LINE_OP: u32 = 0;
    PERTOKEN_LINE_COMM: u32 = 1;
    PERTOKEN_LINE_READ: u32 = 2;
    PERTOKEN_LINE_TRANSFER: u32 = 3;
    PERTOKEN_LINE_ALLOC: u32 = 5;
    PERTOKEN_LINE_ENCODE: u32 = 6;
    PERTOKEN_LINE_SAMPLE: u32 = 7;
    PERTOKEN_LINE_SYNC: u32 = 8;
    PERTOKEN_LINE_HOST: u32 = 9;
    PERTOKEN_COUNT_DISPATCHES: u32 = 1;
    PERTOKEN_COUNT_BARRIERS: u32 = 2;
    PERTOKEN_COUNT_COMMITS: u32 = 3;
    PERTOKEN_COUNT_COLD_ALLOCS: u32 = 4;
    PERTOKEN_COUNT_RESIDENCY_FLUSHES: u32 = 5;
    PERTOKEN_COUNT_SYNC_WAITS: u32 = 6;
    PERTOKEN_COUNT_SYNC_WAIT_NS: u32 = 7;
    PERTOKEN_COUNT_EVALS: u32 = 8;
    PERTOKEN_COUNT_ITEM_READS: u32 = 9;
    PERTOKEN_COUNT_BLOB_READS: u32 = 10;
    PERTOKEN_DETAIL_COUNT_END: usize = 64;
    PERTOKEN_METRIC_COUNTER: u32 = 0;
    PERTOKEN_METRIC_GAUGE: u32 = 1;
    PERTOKEN_READ_PREFILL: u32 = 0;
    PERTOKEN_READ_DEMAND: u32 = 1;
    PERTOKEN_READ_PREFETCH: u32 = 2;
    PERTOKEN_READ_PENDING: u32 = 0;
    PERTOKEN_READ_COMPLETED: u32 = 1;
    PERTOKEN_ALL: i64 = -1;
    PERTOKEN_NO_ITEM: i64 = -1;
}

opaque!(pertoken_snapshot, pertoken_distribution, pertoken_ticket, pertoken_read_table);

structs! {
    struct pertoken_ticks { value: u64 }
    struct pertoken_lane { id: u32 }
    struct pertoken_step { id: u64 }
    struct pertoken_site { id: u32 }
    struct pertoken_span { id: u32 }
    struct pertoken_op_work { size: usize, bytes: u64, flops: u64 }
    struct pertoken_counts { size: usize, values: [u64; PERTOKEN_DETAIL_COUNT_END] }
    struct pertoken_request { id: u64 }
    struct pertoken_counter { id: u32 }
    struct pertoken_gauge { id: u32 }
    struct pertoken_histogram { id: u32 }
    struct pertoken_label { name: *const c_char, value: *const c_char }
    struct pertoken_metric_spec {
        size: usize,
        name: *const c_char,
        help: *const c_char,
        unit: *const c_char,
        labels: *const pertoken_label,
        label_count: usize,
        bounds: *const u64,
        bound_count: usize,
    }
    struct pertoken_metric {
        size: usize,
        name: *const c_char,
        help: *const c_char,
        unit: *const c_char,
        label_count: usize,
        labels: [pertoken_label; 16],
        kind: u32,
        counter: u64,
        gauge: f64,
        histogram: *const pertoken_distribution,
    }
    struct pertoken_histogram_summary {
        size: usize,
        count: u64,
        sum: u64,
        sum_high: u64,
        has_extremes: bool,
        min: u64,
        max: u64,
        log2_buckets: [u64; 16],
        bound_count: usize,
        bounds: [u64; 64],
        counts_up_to: [u64; 64],
    }
    struct pertoken_decision {
        size: usize,
        pass: *const c_char,
        subject: *const c_char,
        choice: *const c_char,
        has_score: bool,
        score: f64,
    }
    struct pertoken_read_tracker { id: u32 }
    struct pertoken_read_tracker_spec {
        size: usize,
        name: *const c_char,
        layers: u32,
        kinds: *const *const c_char,
        kind_count: usize,
    }
    struct pertoken_read_cell {
        size: usize,
        requested_reads: u64,
        requested_bytes: u64,
        completed_reads: u64,
        failed_reads: u64,
        read_bytes: u64,
        read_ns: u64,
        longest_read_ns: u64,
    }
    struct pertoken_queue { id: u32 }
    struct pertoken_buffer_times {
        size: usize,
        op_count: usize,
        names: *const *const c_char,
        sites: *const pertoken_site,
        tick_count: usize,
        ticks: *const u64,
        ns_per_tick: f64,
        valid_bits: u32,
        busy_ns: u64,
        step: pertoken_step,
        submitted: pertoken_ticks,
        calibration_ticks: u64,
        calibration_ns: i64,
        bytes: *const u64,
        flops: *const u64,
    }
    struct pertoken_profile_row { name: *const c_char, count: u64, device_ns: u64 }
    struct pertoken_profile {
        op_ns: u64,
        busy_ns: u64,
        gap_ns: u64,
        invalid_pairs: u64,
        row_count: usize,
        rows: *const pertoken_profile_row,
        text: *const c_char,
    }
}

functions! {
    fn pertoken_version() -> *const c_char;
    fn pertoken_status_text(status: u32) -> *const c_char;
    fn pertoken_text_free(text: *mut c_char);
    fn pertoken_set_enabled(enabled: bool);
    fn pertoken_now() -> pertoken_ticks;
    fn pertoken_share() -> u32;
    fn pertoken_lane_create(model: *const c_char, role: u32) -> pertoken_lane;
    fn pertoken_lane_set_group(lane: pertoken_lane, group: *const c_char, rank: u32);
    fn pertoken_lane_set(lane: pertoken_lane, setting: *const c_char, value: *const c_char);
    fn pertoken_step_begin(lane: pertoken_lane, phase: u32, input_tokens: u32, output_tokens: u32) -> pertoken_step;
    fn pertoken_step_end(step: pertoken_step);
    fn pertoken_step_set_tokens(step: pertoken_step, input_tokens: u32, output_tokens: u32);
    fn pertoken_step_join(step: pertoken_step) -> pertoken_step;
    fn pertoken_step_current() -> pertoken_step;
    fn pertoken_site_register(line: u32, name: *const c_char, layer: i32) -> pertoken_site;
    fn pertoken_span_begin(site: pertoken_site) -> pertoken_span;
    fn pertoken_span_end(span: pertoken_span);
    fn pertoken_span_lap(span: pertoken_span, next: pertoken_site) -> pertoken_span;
    fn pertoken_span_since(site: pertoken_site, start: pertoken_ticks, step: pertoken_step);
    fn pertoken_op_since(site: pertoken_site, start: pertoken_ticks, work: *const pertoken_op_work, step: pertoken_step);
    fn pertoken_count_register(name: *const c_char) -> u32;
    fn pertoken_count(count: u32, amount: u64);
    fn pertoken_sync_wait_since(start: pertoken_ticks);
    fn pertoken_count_name(count: u32) -> *const c_char;
    fn pertoken_counts_read(out: *mut pertoken_counts) -> u32;
    fn pertoken_step_counts(step: pertoken_step, out: *mut pertoken_counts) -> u32;
    fn pertoken_counts_reset();
    fn pertoken_counts_summary(counts: *const pertoken_counts, label: *const c_char) -> *mut c_char;
    fn pertoken_request_begin_after(lane: pertoken_lane, waited_ns: u64) -> pertoken_request;
    fn pertoken_request_set_slot(request: pertoken_request, slot: u32);
    fn pertoken_request_set_prompt(request: pertoken_request, cached: u32, processed: u32, repeated: u32);
    fn pertoken_request_preempt(request: pertoken_request);
    fn pertoken_request_join(request: pertoken_request, step: pertoken_step);
    fn pertoken_request_add_tokens(request: pertoken_request, tokens: u32);
    fn pertoken_request_end_as(request: pertoken_request, ending: u32);
    fn pertoken_counter_register(spec: *const pertoken_metric_spec, out: *mut pertoken_counter) -> u32;
    fn pertoken_gauge_register(spec: *const pertoken_metric_spec, out: *mut pertoken_gauge) -> u32;
    fn pertoken_histogram_register(spec: *const pertoken_metric_spec, out: *mut pertoken_histogram) -> u32;
    fn pertoken_counter_add(counter: pertoken_counter, amount: u64);
    fn pertoken_counter_value(counter: pertoken_counter) -> u64;
    fn pertoken_counter_reset(counter: pertoken_counter);
    fn pertoken_gauge_set(gauge: pertoken_gauge, value: f64);
    fn pertoken_gauge_add(gauge: pertoken_gauge, amount: f64);
    fn pertoken_gauge_value(gauge: pertoken_gauge) -> f64;
    fn pertoken_histogram_record(histogram: pertoken_histogram, value: u64);
    fn pertoken_histogram_record_since(histogram: pertoken_histogram, start: pertoken_ticks) -> u64;
    fn pertoken_decision_record(
        pass: *const c_char, subject: *const c_char, choice: *const c_char, score: *const f64
    ) -> u32;
    fn pertoken_snapshot_take() -> *mut pertoken_snapshot;
    fn pertoken_histogram_snapshot(histogram: pertoken_histogram) -> *mut pertoken_snapshot;
    fn pertoken_snapshot_subtract(
        later: *const pertoken_snapshot, earlier: *const pertoken_snapshot
    ) -> *mut pertoken_snapshot;
    fn pertoken_snapshot_retain(snapshot: *mut pertoken_snapshot);
    fn pertoken_snapshot_release(snapshot: *mut pertoken_snapshot);
    fn pertoken_snapshot_metric_count(snapshot: *const pertoken_snapshot) -> usize;
    fn pertoken_snapshot_metric(snapshot: *const pertoken_snapshot, index: usize, out: *mut pertoken_metric) -> u32;
    fn pertoken_snapshot_decision_count(snapshot: *const pertoken_snapshot) -> usize;
    fn pertoken_snapshot_decision(snapshot: *const pertoken_snapshot, index: usize, out: *mut pertoken_decision) -> u32;
    fn pertoken_snapshot_find(
        snapshot: *const pertoken_snapshot, name: *const c_char, labels: *const pertoken_label, label_count: usize
    ) -> usize;
    fn pertoken_snapshot_json(snapshot: *const pertoken_snapshot) -> *mut c_char;
    fn pertoken_snapshot_prometheus(snapshot: *const pertoken_snapshot) -> *mut c_char;
    fn pertoken_distribution_summary(
        distribution: *const pertoken_distribution, out: *mut pertoken_histogram_summary
    ) -> u32;
    fn pertoken_distribution_quantile(distribution: *const pertoken_distribution, q: f64, out: *mut u64) -> u32;
    fn pertoken_read_tracker_register(spec: *const pertoken_read_tracker_spec, out: *mut pertoken_read_tracker) -> u32;
    fn pertoken_read_tracker_use(tracker: pertoken_read_tracker, layer: u32, kind: u32, item: i64, hit: bool) -> u32;
    fn pertoken_ticket_create(
        tracker: pertoken_read_tracker, layer: u32, kind: u32, source: u32, bytes: u64, item: i64
    ) -> *mut pertoken_ticket;
    fn pertoken_ticket_status(ticket: *const pertoken_ticket) -> u32;
    fn pertoken_ticket_retain(ticket: *mut pertoken_ticket);
    fn pertoken_ticket_release(ticket: *mut pertoken_ticket);
    fn pertoken_ticket_begin(ticket: *mut pertoken_ticket);
    fn pertoken_ticket_finish(ticket: *mut pertoken_ticket, read_bytes: i64);
    fn pertoken_ticket_finish_blocking(ticket: *mut pertoken_ticket, read_bytes: i64);
    fn pertoken_ticket_state(ticket: *const pertoken_ticket) -> u32;
    fn pertoken_ticket_wait(ticket: *mut pertoken_ticket, timeout_ns: u64) -> u32;
    fn pertoken_read_tracker_snapshot(tracker: pertoken_read_tracker) -> *mut pertoken_snapshot;
    fn pertoken_snapshot_read_table(snapshot: *const pertoken_snapshot, index: usize) -> *const pertoken_read_table;
    fn pertoken_read_table_name(table: *const pertoken_read_table) -> *const c_char;
    fn pertoken_read_table_layers(table: *const pertoken_read_table) -> u32;
    fn pertoken_read_table_kind(table: *const pertoken_read_table, kind: u32) -> *const c_char;
    fn pertoken_read_table_total(
        table: *const pertoken_read_table, layer: i64, kind: i64, source: i64, out: *mut pertoken_read_cell
    ) -> u32;
    fn pertoken_read_table_json(table: *const pertoken_read_table) -> *mut c_char;
    fn pertoken_queue_create(device: *const c_char, name: *const c_char) -> pertoken_queue;
    fn pertoken_ops_wanted() -> bool;
    fn pertoken_queue_submitted(queue: pertoken_queue) -> pertoken_ticks;
    fn pertoken_queue_report(queue: pertoken_queue, times: *const pertoken_buffer_times) -> u32;
    fn pertoken_profile_wanted() -> bool;
    fn pertoken_profile_create(times: *const pertoken_buffer_times) -> *mut pertoken_profile;
    fn pertoken_profile_free(profile: *mut pertoken_profile);
}
