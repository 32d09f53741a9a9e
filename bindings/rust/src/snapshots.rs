//! Snapshots: the values of metrics, decisions and read trackers at one moment.

use std::borrow::Cow;
use std::fmt;

use crate::text::{self, borrow};
use crate::{sys, Distribution, Error, ReadTable};

/// Everything that has a name, at one moment. It never changes, and a clone is cheap.
///
/// ```
/// use pertoken::{Counter, Snapshot, Value};
///
/// static HITS: Counter = Counter::new("cache_hits");
/// HITS.add(10);
/// let before = Snapshot::take();
/// HITS.add(5);
/// let since = Snapshot::take().since(&before);
/// assert!(matches!(since.find("cache_hits", &[]), Some(Value::Counter(5))));
/// ```
pub struct Snapshot(pub(crate) *mut sys::pertoken_snapshot);

// SAFETY: it never changes, and its references are counted atomically.
unsafe impl Send for Snapshot {}
unsafe impl Sync for Snapshot {}

/// One series of a snapshot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metric<'a> {
    /// As it was registered.
    pub name: Cow<'a, str>,
    /// Empty if it has none.
    pub help: Cow<'a, str>,
    /// Empty if it has none.
    pub unit: Cow<'a, str>,
    /// Sorted by name.
    pub labels: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// What it held.
    pub value: Value,
}

/// What a series held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// A counter's total, whatever was reset.
    Counter(u64),
    /// A gauge's value.
    Gauge(f64),
    /// A histogram's values.
    Histogram(Distribution),
}

/// What [`record_decision`](crate::record_decision) was given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision<'a> {
    /// Who chose.
    pub pass: Cow<'a, str>,
    /// For what.
    pub subject: Cow<'a, str>,
    /// What was chosen.
    pub choice: Cow<'a, str>,
    /// How good it was taken to be.
    pub score: Option<f64>,
}

impl Snapshot {
    /// Reads everything, and stops no thread that records.
    pub fn take() -> Self {
        Self(unsafe { sys::pertoken_snapshot_take() })
    }

    /// What happened from `earlier` to this. Gauges keep their later value; minima and maxima are dropped.
    pub fn since(&self, earlier: &Self) -> Self {
        Self(unsafe { sys::pertoken_snapshot_subtract(self.0, earlier.0) })
    }

    fn raw_metric(&self, index: usize) -> Option<sys::pertoken_metric> {
        let mut metric = sized!(pertoken_metric);
        Error::check(unsafe { sys::pertoken_snapshot_metric(self.0, index, &mut metric) }).ok().map(|()| metric)
    }

    pub(crate) fn only_distribution(&self) -> Distribution {
        unsafe { Distribution::within(self, self.raw_metric(0).map_or(std::ptr::null(), |metric| metric.histogram)) }
    }

    fn metric(&self, index: usize) -> Option<Metric<'_>> {
        let metric = self.raw_metric(index)?;
        // SAFETY: its texts and its distribution last as long as the snapshot.
        let text = |text| unsafe { borrow(text) };
        let value = match metric.kind {
            sys::PERTOKEN_METRIC_COUNTER => Value::Counter(metric.counter),
            sys::PERTOKEN_METRIC_GAUGE => Value::Gauge(metric.gauge),
            _ => Value::Histogram(unsafe { Distribution::within(self, metric.histogram) }),
        };
        let labels = metric.labels.iter().take(metric.label_count).map(|label| (text(label.name), text(label.value)));
        let [name, help, unit] = [metric.name, metric.help, metric.unit].map(text);
        Some(Metric { name, help, unit, labels: labels.collect(), value })
    }

    /// Sorted by name, then labels.
    pub fn metrics(&self) -> impl Iterator<Item = Metric<'_>> {
        (0..unsafe { sys::pertoken_snapshot_metric_count(self.0) }).filter_map(|index| self.metric(index))
    }

    /// The series with this name and exactly these labels.
    pub fn find(&self, name: &str, labels: &[(&str, &str)]) -> Option<Value> {
        let index = text::with_labels(labels, |labels| unsafe {
            sys::pertoken_snapshot_find(self.0, text::to_c(name).as_ptr(), labels.as_ptr(), labels.len())
        });
        self.metric(index).map(|metric| metric.value)
    }

    /// In the order in which they were made.
    pub fn decisions(&self) -> impl Iterator<Item = Decision<'_>> {
        (0..unsafe { sys::pertoken_snapshot_decision_count(self.0) }).filter_map(|index| {
            let mut raw = sized!(pertoken_decision);
            Error::check(unsafe { sys::pertoken_snapshot_decision(self.0, index, &mut raw) }).ok()?;
            let [pass, subject, choice] = [raw.pass, raw.subject, raw.choice].map(|text| unsafe { borrow(text) });
            Some(Decision { pass, subject, choice, score: raw.has_score.then_some(raw.score) })
        })
    }

    /// The tables of the read trackers, sorted by name.
    pub fn reads(&self) -> impl Iterator<Item = ReadTable> + '_ {
        (0..).map(|index| ReadTable::within(self, index)).take_while(ReadTable::exists)
    }

    /// As JSON.
    pub fn to_json(&self) -> String {
        unsafe { text::take(sys::pertoken_snapshot_json(self.0)) }
    }

    /// As Prometheus text 0.0.4.
    pub fn to_prometheus(&self) -> String {
        unsafe { text::take(sys::pertoken_snapshot_prometheus(self.0)) }
    }
}

impl Clone for Snapshot {
    fn clone(&self) -> Self {
        unsafe { sys::pertoken_snapshot_retain(self.0) };
        Self(self.0)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        unsafe { sys::pertoken_snapshot_release(self.0) }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_json())
    }
}
