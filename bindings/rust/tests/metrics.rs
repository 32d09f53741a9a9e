//! Metrics, decisions and snapshots.

use std::thread;

use pertoken::{Counter, Error, Gauge, Histogram, Snapshot, Spec, Value};

#[test]
fn the_crate_has_the_version_of_the_project() {
    assert!(include_str!("../../../CMakeLists.txt").contains(&format!("pertoken VERSION {} ", pertoken::version())));
}

#[test]
fn threads_that_race_to_use_a_static_lose_nothing() {
    static UNNAMED: Counter = Counter::new("");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10_000).for_each(|_| UNNAMED.inc()));
        }
    });
    assert_eq!(UNNAMED.value(), 80_000);
}

#[test]
fn a_reset_does_not_reach_snapshots() {
    static HITS: Counter = Counter::new("hits");
    HITS.add(10);
    HITS.reset();
    HITS.add(5);
    assert_eq!(HITS.value(), 5);
    assert!(Snapshot::take().to_prometheus().contains("hits_total 15\n"));
}

#[test]
fn bounds_are_upper_inclusive() {
    static SIZES: Histogram = Histogram::with(Spec::new("sizes").bounds(&[10, 25, 50]));
    [24, 25, 26].into_iter().for_each(|value| SIZES.record(value));
    let sizes = SIZES.snapshot();
    assert!(sizes.buckets().eq([(10, 0), (25, 2), (50, 3)]));
    assert_eq!((sizes.count(), sizes.sum(), sizes.min(), sizes.max()), (3, 75, Some(24), Some(26)));
    assert_eq!((sizes.quantile(0.5), sizes.quantile(2.0), sizes.log2_buckets()[4]), (Some(25), None, 3));
}

#[test]
fn an_empty_histogram_has_no_mean_and_a_sum_does_not_wrap() {
    let values = Histogram::new("");
    let empty = values.snapshot();
    assert_eq!((empty.mean(), empty.min(), empty.quantile(0.5)), (None, None, None));
    values.record(u64::MAX);
    values.record(u64::MAX);
    assert_eq!(values.snapshot().sum(), 2 * u128::from(u64::MAX));
    drop(values.time());
    assert_eq!(values.snapshot().count(), 3);
}

#[test]
fn a_distribution_outlives_its_snapshot_and_its_thread() {
    Histogram::new("kept").record(9);
    let value = thread::spawn(|| Snapshot::take().find("kept", &[])).join().unwrap();
    let Some(Value::Histogram(kept)) = value else { panic!("found {value:?}") };
    assert_eq!(kept.quantile(1.0), Some(9));
}

#[test]
fn a_refused_metric_gives_the_cause_or_records_nothing() {
    Counter::new("taken").inc();
    assert_eq!(Gauge::register(Spec::new("taken")).unwrap_err(), Error::NameClash);
    assert_eq!(Histogram::register(Spec::new("falling").bounds(&[2, 1])).unwrap_err(), Error::InvalidArgument);
    assert!(Error::NameClash.to_string().contains("name is taken"));
    let clashing = Histogram::new("taken");
    clashing.record(1);
    assert_eq!(clashing.snapshot().count(), 0);
}

#[test]
fn text_stays_text_and_a_nul_cuts_nothing_off() {
    let given = String::from("=\"q\"\\\n é </script>\x1b[2J\0end");
    let kept = given.replace('\0', "\u{fffd}");
    let gauge = Gauge::register(Spec::new("odd").help("Help").unit("bytes").labels(&[("model", &given)])).unwrap();
    gauge.set(2.0);
    gauge.add(-0.5);
    pertoken::record_decision("tile", &given, "32", Some(0.25)).unwrap();

    let snapshot = Snapshot::take();
    let odd = snapshot.metrics().find(|metric| metric.name == "odd").unwrap();
    assert_eq!((&*odd.help, &*odd.unit, &*odd.labels[0].1), ("Help", "bytes", &*kept));
    assert!(matches!(snapshot.find("odd", &[("model", &given)]), Some(Value::Gauge(value)) if value == 1.5));
    assert!(snapshot.find("odd", &[]).is_none());
    assert!(snapshot.decisions().map(|each| (each.subject, each.score)).eq([(kept.as_str().into(), Some(0.25))]));
}
