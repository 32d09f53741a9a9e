//! The profile of a buffer.

use pertoken::{site, BufferTimes};

#[test]
fn ops_that_overlap_count_once() {
    let ticks = [1000, 1060, 1040, 1100, 0, 0];
    let profile = BufferTimes::new(&["a", "b", "a"], &ticks).ns_per_tick(1000.0).busy_ns(130_000).profile();
    assert_eq!((profile.op_ns, profile.gap_ns, profile.invalid_pairs), (100_000, 30_000, 1));
    let rows = profile.rows.iter().map(|row| (row.name.as_str(), row.count, row.device_ns));
    assert!(rows.eq([("a", 2, 60_000), ("b", 1, 60_000)]));
    assert!(profile.to_string().contains("gap between ops"));
}

#[test]
fn a_narrow_clock_wraps() {
    let sites = [site!(Op, "matmul")];
    let profile = BufferTimes::of_sites(&sites, &[(1 << 36) - 6, 10]).ns_per_tick(52.0833).valid_bits(36).profile();
    assert_eq!((profile.rows[0].name.as_str(), profile.op_ns), ("matmul", 833));
}

#[test]
fn too_few_ticks_give_no_rows() {
    assert!(BufferTimes::new(&["a", "b"], &[1, 2, 3]).profile().rows.is_empty());
    assert!(BufferTimes::of_sites(&[], &[]).profile().rows.is_empty());
}
