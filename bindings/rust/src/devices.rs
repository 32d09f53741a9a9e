//! Device time, for an engine that takes its own timestamps: hand them in for the ledger, or profile one buffer.

use std::fmt;

use crate::text::{borrow, to_c, Texts};
use crate::{enabled, sys, Error, OpWork, Site, StepId};

/// Whether to take timestamps now: pertoken is on, and `pertoken run --every` does not skip this thread's step.
#[inline]
pub fn ops_wanted() -> bool {
    enabled() && unsafe { sys::pertoken_ops_wanted() }
}

#[derive(Clone, Copy, Debug)]
enum Ops<'a> {
    Names(&'a [&'a str]),
    Sites(&'a [&'a Site]),
}

/// The timestamps of one command buffer.
///
/// ```
/// use pertoken::BufferTimes;
///
/// let profile = BufferTimes::new(&["matmul", "softmax"], &[100, 700, 800, 900]).ns_per_tick(10.0).profile();
/// assert_eq!((profile.op_ns, profile.gap_ns), (7000, 1000));
/// println!("{profile}");
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct BufferTimes<'a> {
    ops: Ops<'a>,
    ticks: &'a [u64],
    work: &'a [OpWork],
    ns_per_tick: f64,
    valid_bits: u32,
    busy_ns: u64,
    calibration: (u64, i64),
    step: StepId,
}

impl<'a> BufferTimes<'a> {
    /// `ticks` has each op's start and then its end, as the device wrote them. An invalid pair counts as a call, and
    /// adds no time.
    pub fn new(names: &'a [&'a str], ticks: &'a [u64]) -> Self {
        let (ops, step) = (Ops::Names(names), StepId::NONE);
        Self { ops, ticks, work: &[], ns_per_tick: 0.0, valid_bits: 0, busy_ns: 0, calibration: (0, 0), step }
    }

    /// With sites, which need no look-up and can be on the lines `Comm` and `Transfer` too.
    pub fn of_sites(sites: &'a [&'a Site], ticks: &'a [u64]) -> Self {
        Self { ops: Ops::Sites(sites), ..Self::new(&[], ticks) }
    }

    /// What each op handled, which gives it GB/s and GFLOP/s. That of any op past the end of `work` is unknown.
    pub fn work(self, work: &'a [OpWork]) -> Self {
        Self { work, ..self }
    }

    /// The period of the device's clock. Without it, the span from the first start to the last end is `busy_ns`.
    pub fn ns_per_tick(self, ns_per_tick: f64) -> Self {
        Self { ns_per_tick, ..self }
    }

    /// The width of the device's clock, if it is not 64.
    pub fn valid_bits(self, valid_bits: u32) -> Self {
        Self { valid_bits, ..self }
    }

    /// How long the device says that the whole buffer took.
    pub fn busy_ns(self, busy_ns: u64) -> Self {
        Self { busy_ns, ..self }
    }

    /// One instant on the device's clock and on `CLOCK_MONOTONIC`, with which a report places the ops exactly.
    pub fn calibration(self, ticks: u64, monotonic_ns: i64) -> Self {
        Self { calibration: (ticks, monotonic_ns), ..self }
    }

    /// The step that a report goes to, if not the one that was open when the buffer was submitted.
    pub fn step(self, step: StepId) -> Self {
        Self { step, ..self }
    }

    fn with_raw<T>(&self, call: impl FnOnce(sys::pertoken_buffer_times) -> T) -> T {
        let mut raw = sys::pertoken_buffer_times {
            tick_count: self.ticks.len(),
            ticks: self.ticks.as_ptr(),
            ns_per_tick: self.ns_per_tick,
            valid_bits: self.valid_bits,
            busy_ns: self.busy_ns,
            step: self.step.0,
            calibration_ticks: self.calibration.0,
            calibration_ns: self.calibration.1,
            ..sized!(pertoken_buffer_times)
        };
        // The library reads an amount for each op that has two ticks.
        let work = (0..self.ticks.len() / 2).map(|op| self.work.get(op).copied().unwrap_or_default());
        let (bytes, flops): (Vec<u64>, Vec<u64>);
        if !self.work.is_empty() {
            (bytes, flops) = work.map(|work| (work.bytes, work.flops)).unzip();
            (raw.bytes, raw.flops) = (bytes.as_ptr(), flops.as_ptr());
        }
        match self.ops {
            Ops::Names(names) => {
                let texts = Texts::new(names.iter().copied());
                (raw.op_count, raw.names) = (names.len(), texts.pointers.as_ptr());
                call(raw)
            }
            Ops::Sites(sites) => {
                let handles: Vec<_> = sites.iter().map(|site| site.handle()).collect();
                (raw.op_count, raw.sites) = (sites.len(), handles.as_ptr());
                call(raw)
            }
        }
    }

    /// Where the buffer's time went. It works whether pertoken is on or off, and records nothing.
    pub fn profile(&self) -> BufferProfile {
        unsafe { BufferProfile::take(self.with_raw(|raw| sys::pertoken_profile_create(&raw))) }
    }
}

/// Where one buffer's time went. It displays as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BufferProfile {
    /// During which any op ran, so that ops that overlap count once.
    pub op_ns: u64,
    /// As given, and at least from the first start to the last end.
    pub busy_ns: u64,
    /// `busy_ns - op_ns`.
    pub gap_ns: u64,
    /// Pairs with a zero or all ones, or that end before they start.
    pub invalid_pairs: u64,
    /// Largest first. Empty if there were fewer than two ticks an op.
    pub rows: Vec<ProfileRow>,
    text: String,
}

/// The ops of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// Their name.
    pub name: String,
    /// How many there were.
    pub count: u64,
    /// The sum of their times.
    pub device_ns: u64,
}

impl BufferProfile {
    /// `made` is null, or a profile of the library's, which this frees.
    pub(crate) unsafe fn take(made: *mut sys::pertoken_profile) -> Self {
        let Some(raw) = (unsafe { made.as_ref() }) else { return Self::default() };
        let rows = (0..raw.row_count).map(|index| {
            let row = unsafe { *raw.rows.add(index) };
            ProfileRow { name: unsafe { borrow(row.name) }.into_owned(), count: row.count, device_ns: row.device_ns }
        });
        let sys::pertoken_profile { op_ns, busy_ns, gap_ns, invalid_pairs, .. } = *raw;
        let text = unsafe { borrow(raw.text) }.into_owned();
        let profile = Self { op_ns, busy_ns, gap_ns, invalid_pairs, rows: rows.collect(), text };
        unsafe { sys::pertoken_profile_free(made) };
        profile
    }

    /// Whether the environment has `PERTOKEN_PROFILE=1`, which prints each reported buffer's profile.
    pub fn wanted() -> bool {
        unsafe { sys::pertoken_profile_wanted() }
    }
}

impl fmt::Display for BufferProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A device's queue or stream, which lasts as long as the process.
#[derive(Clone, Copy, Debug)]
pub struct Queue(sys::pertoken_queue);

impl Queue {
    /// Slow. Queues with the same `device` are reported together.
    pub fn new(device: &str, name: &str) -> Self {
        Self(unsafe { sys::pertoken_queue_create(to_c(device).as_ptr(), to_c(name).as_ptr()) })
    }

    /// Call it when a buffer with timestamps has been submitted. The step is held back until the result is reported.
    #[inline]
    pub fn submitted(self) -> Submission {
        Submission { queue: self.0, at: enabled().then(|| unsafe { sys::pertoken_queue_submitted(self.0) }) }
    }
}

/// A buffer that is on its way. If this is dropped unreported, its step stays out of the ledger.
#[derive(Debug)]
#[must_use = "report the buffer's times, or its step stays out of the ledger"]
pub struct Submission {
    queue: sys::pertoken_queue,
    at: Option<sys::pertoken_ticks>,
}

impl Submission {
    /// Hands in the finished buffer, from any thread.
    pub fn report(mut self, times: &BufferTimes<'_>) -> Result<(), Error> {
        self.hand_in(times)
    }

    fn hand_in(&mut self, times: &BufferTimes<'_>) -> Result<(), Error> {
        let Some(submitted) = self.at.take() else { return Ok(()) };
        Error::check(times.with_raw(|raw| unsafe {
            sys::pertoken_queue_report(self.queue, &sys::pertoken_buffer_times { submitted, ..raw })
        }))
    }
}

impl Drop for Submission {
    #[inline]
    fn drop(&mut self) {
        // Otherwise it would hold back every later step too.
        if self.at.is_some() {
            let _ = self.hand_in(&BufferTimes::new(&[], &[]));
        }
    }
}
