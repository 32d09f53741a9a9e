//! Counters, gauges, histograms and decisions. They are always on, and last as long as the process.

use std::ptr;
use std::sync::OnceLock;
use std::time::Duration;

use crate::text::{to_c, with_labels};
use crate::{sys, Distribution, Error, Snapshot, Ticks};

/// Describes one series. The same name and labels give the same series.
///
/// ```
/// use pertoken::{Histogram, Spec};
///
/// static LOADS: Histogram = Histogram::with(Spec::new("load_time").unit("ns").labels(&[("disk", "nvme")]));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Spec<'a> {
    name: &'a str,
    help: &'a str,
    unit: &'a str,
    labels: &'a [(&'a str, &'a str)],
    bounds: &'a [u64],
}

type Register<Handle> = unsafe extern "C" fn(*const sys::pertoken_metric_spec, *mut Handle) -> u32;

impl<'a> Spec<'a> {
    /// With an empty name, the metric works but is not exported.
    pub const fn new(name: &'a str) -> Self {
        Self { name, help: "", unit: "", labels: &[], bounds: &[] }
    }

    /// A sentence that says what it measures.
    pub const fn help(self, help: &'a str) -> Self {
        Self { help, ..self }
    }

    /// Such as `bytes`. Prometheus gets `ns` in seconds.
    pub const fn unit(self, unit: &'a str) -> Self {
        Self { unit, ..self }
    }

    /// At most 16 names and values.
    pub const fn labels(self, labels: &'a [(&'a str, &'a str)]) -> Self {
        Self { labels, ..self }
    }

    /// At most 64 upper-inclusive bounds of a histogram's buckets, ascending.
    pub const fn bounds(self, bounds: &'a [u64]) -> Self {
        Self { bounds, ..self }
    }

    #[cold]
    fn register<Handle>(&self, register: Register<Handle>, mut handle: Handle) -> Result<Handle, Error> {
        let [name, help, unit] = [self.name, self.help, self.unit].map(to_c);
        let status = with_labels(self.labels, |labels| {
            let spec = sys::pertoken_metric_spec {
                size: std::mem::size_of::<sys::pertoken_metric_spec>(),
                name: name.as_ptr(),
                help: help.as_ptr(),
                unit: unit.as_ptr(),
                labels: labels.as_ptr(),
                label_count: labels.len(),
                bounds: self.bounds.as_ptr(),
                bound_count: self.bounds.len(),
            };
            unsafe { register(&spec, &mut handle) }
        });
        Error::check(status).map(|()| handle)
    }
}

macro_rules! metric {
    ($(#[$doc:meta])* $name:ident, $handle:ident, $register:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name {
            spec: Spec<'static>,
            handle: OnceLock<sys::$handle>,
        }

        impl $name {
            /// For a `static`. It is registered on first use. If that fails it records nothing, and reports say why.
            pub const fn new(name: &'static str) -> Self {
                Self::with(Spec::new(name))
            }

            /// As [`Self::new`], with more than a name.
            pub const fn with(spec: Spec<'static>) -> Self {
                Self { spec, handle: OnceLock::new() }
            }

            /// Registers now, with text that may be known only at run time. It takes a lock, so keep the result.
            pub fn register(spec: Spec<'_>) -> Result<Self, Error> {
                let handle = spec.register(sys::$register, sys::$handle::ZERO)?;
                Ok(Self { spec: Spec::new(""), handle: handle.into() })
            }

            #[inline]
            fn handle(&self) -> sys::$handle {
                let none = sys::$handle::ZERO;
                *self.handle.get_or_init(|| self.spec.register(sys::$register, none).unwrap_or(none))
            }
        }
    };
}

metric! {
    /// A total that only rises.
    Counter, pertoken_counter, pertoken_counter_register
}

impl Counter {
    /// Adds 1.
    #[inline]
    pub fn inc(&self) {
        self.add(1);
    }

    /// Adds `amount`: a store to memory that only this thread writes.
    #[inline]
    pub fn add(&self, amount: u64) {
        unsafe { sys::pertoken_counter_add(self.handle(), amount) }
    }

    /// What all threads have added since the last reset.
    pub fn value(&self) -> u64 {
        unsafe { sys::pertoken_counter_value(self.handle()) }
    }

    /// Makes [`Self::value`] start again from 0. Snapshots and exporters go on from the true total.
    pub fn reset(&self) {
        unsafe { sys::pertoken_counter_reset(self.handle()) }
    }
}

metric! {
    /// One number that all threads share.
    Gauge, pertoken_gauge, pertoken_gauge_register
}

impl Gauge {
    /// Replaces the value.
    #[inline]
    pub fn set(&self, value: f64) {
        unsafe { sys::pertoken_gauge_set(self.handle(), value) }
    }

    /// Adds `amount`, which may be negative.
    #[inline]
    pub fn add(&self, amount: f64) {
        unsafe { sys::pertoken_gauge_add(self.handle(), amount) }
    }

    /// The value now.
    pub fn value(&self) -> f64 {
        unsafe { sys::pertoken_gauge_value(self.handle()) }
    }
}

metric! {
    /// The distribution of whole numbers, such as sizes or nanoseconds.
    ///
    /// ```
    /// static TILES: pertoken::Histogram = pertoken::Histogram::new("autotune_tile_size");
    ///
    /// TILES.record(16);
    /// TILES.record(64);
    /// assert_eq!(TILES.snapshot().mean(), Some(40.0));
    /// ```
    Histogram, pertoken_histogram, pertoken_histogram_register
}

impl Histogram {
    /// A few stores to memory that only this thread writes. A thread's first value takes a lock and 32 KB.
    #[inline]
    pub fn record(&self, value: u64) {
        unsafe { sys::pertoken_histogram_record(self.handle(), value) }
    }

    /// Records the nanoseconds from `start` until now, and returns them.
    #[inline]
    pub fn record_since(&self, start: Ticks) -> Duration {
        Duration::from_nanos(unsafe { sys::pertoken_histogram_record_since(self.handle(), start.0) })
    }

    /// Records the nanoseconds until the result is dropped.
    #[inline]
    pub fn time(&self) -> Timer<'_> {
        // Registering is no part of what is timed.
        self.handle();
        Timer { histogram: self, start: Ticks::now() }
    }

    /// What it holds now.
    pub fn snapshot(&self) -> Distribution {
        Snapshot(unsafe { sys::pertoken_histogram_snapshot(self.handle()) }).only_distribution()
    }
}

/// From [`Histogram::time`].
#[derive(Debug)]
#[must_use = "the time is recorded when this is dropped"]
pub struct Timer<'a> {
    histogram: &'a Histogram,
    start: Ticks,
}

impl Drop for Timer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.histogram.record_since(self.start);
    }
}

/// Records that `pass` chose `choice` for `subject`. It takes a lock. A process keeps its first 4,096.
pub fn record_decision(pass: &str, subject: &str, choice: &str, score: Option<f64>) -> Result<(), Error> {
    let [pass, subject, choice] = [pass, subject, choice].map(to_c);
    let score = score.as_ref().map_or(ptr::null(), ptr::from_ref);
    Error::check(unsafe { sys::pertoken_decision_record(pass.as_ptr(), subject.as_ptr(), choice.as_ptr(), score) })
}
