//! Spans: stretches of a thread's time, each on one line of the ledger.

use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::text::to_c;
use crate::{enabled, sys, StepId, Ticks};

/// The ledger line that a span's time goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Line {
    /// Computing on the CPU. Launching work on a device is `Encode`.
    Op = sys::PERTOKEN_LINE_OP,
    /// A collective, or a transfer between devices.
    Comm = sys::PERTOKEN_LINE_COMM,
    /// Waiting for weights.
    Read = sys::PERTOKEN_LINE_READ,
    /// A copy between host and device.
    Transfer = sys::PERTOKEN_LINE_TRANSFER,
    /// Allocating.
    Alloc = sys::PERTOKEN_LINE_ALLOC,
    /// Building and launching a device's work.
    Encode = sys::PERTOKEN_LINE_ENCODE,
    /// Choosing tokens.
    Sample = sys::PERTOKEN_LINE_SAMPLE,
    /// Waiting for a device. An outermost one raises the two sync counts.
    Sync = sys::PERTOKEN_LINE_SYNC,
    /// Anything else.
    Host = sys::PERTOKEN_LINE_HOST,
}

/// Begins a [`Span`] on a [`Line`], with a constant name.
///
/// ```
/// let _span = pertoken::span!(Encode, "build graph");
/// ```
#[macro_export]
macro_rules! span {
    ($line:ident, $name:expr $(,)?) => {
        $crate::site!($line, $name).enter()
    };
}

/// A `&'static` [`Site`] on a [`Line`], with a constant name.
#[macro_export]
macro_rules! site {
    ($line:ident, $name:expr $(,)?) => {{
        static PERTOKEN_SITE: $crate::Site = $crate::Site::new($crate::Line::$line, $name);
        &PERTOKEN_SITE
    }};
}

/// A span's line and name. Names must come from a bounded set: put no token or request number in one.
#[derive(Clone, Debug)]
pub struct Site {
    line: Line,
    name: &'static str,
    handle: OnceLock<sys::pertoken_site>,
}

fn register(line: Line, name: &str, layer: Option<u16>) -> sys::pertoken_site {
    unsafe { sys::pertoken_site_register(line as u32, to_c(name).as_ptr(), layer.map_or(-1, i32::from)) }
}

impl Site {
    /// For a `static`. It is registered when it first records.
    pub const fn new(line: Line, name: &'static str) -> Self {
        Self { line, name, handle: OnceLock::new() }
    }

    /// For a name that is known only at run time, or one that belongs to a model's layer. It takes a lock, so keep it.
    pub fn register(line: Line, name: &str, layer: Option<u16>) -> Self {
        Self { line, name: "", handle: register(line, name, layer).into() }
    }

    #[inline]
    pub(crate) fn handle(&self) -> sys::pertoken_site {
        *self.handle.get_or_init(|| register(self.line, self.name, None))
    }

    /// Begins a span: one clock read and a few stores.
    #[inline(always)]
    pub fn enter(&self) -> Span {
        let open =
            if enabled() { unsafe { sys::pertoken_span_begin(self.handle()) } } else { sys::pertoken_span::ZERO };
        Span { open, _on_one_thread: PhantomData }
    }

    /// Records a span from `start` until now, for `step`, or with [`StepId::NONE`] for the calling thread's. `start`
    /// may come from another thread, which suits a task that is suspended in between.
    #[inline]
    pub fn record_since(&self, start: Ticks, step: StepId) {
        if enabled() {
            unsafe { sys::pertoken_span_since(self.handle(), start.0, step.0) }
        }
    }

    /// Likewise for an op whose work is known, which gives it GB/s and GFLOP/s.
    ///
    /// ```
    /// use pertoken::{OpWork, StepId};
    ///
    /// let start = pertoken::Ticks::now();
    /// let work = OpWork::default().bytes(4096 * 4096).flops(2 * 4096 * 4096);
    /// pertoken::site!(Op, "matvec").record_op_since(start, work, StepId::NONE);
    /// ```
    #[inline]
    pub fn record_op_since(&self, start: Ticks, work: OpWork, step: StepId) {
        if enabled() {
            let work = sys::pertoken_op_work { bytes: work.bytes, flops: work.flops, ..sized!(pertoken_op_work) };
            unsafe { sys::pertoken_op_since(self.handle(), start.0, &work, step.0) }
        }
    }
}

/// What one run of an op handled. What is left at 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct OpWork {
    pub(crate) bytes: u64,
    pub(crate) flops: u64,
}

impl OpWork {
    /// The bytes that it must read and write.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }

    /// Its arithmetic, where a multiply-add is two.
    pub fn flops(self, flops: u64) -> Self {
        Self { flops, ..self }
    }
}

/// Times its thread until it is dropped. It cannot leave the thread, so a task that may move cannot hold it across an
/// `await`: use [`Site::record_since`] there.
///
/// ```compile_fail,E0277
/// let span = pertoken::span!(Encode, "build graph");
/// std::thread::spawn(move || drop(span));
/// ```
#[derive(Debug)]
#[must_use = "the span ends when this is dropped: bind it, as in `let _span = ...`"]
pub struct Span {
    open: sys::pertoken_span,
    _on_one_thread: PhantomData<*const ()>,
}

impl Span {
    /// Ends this span and goes on as the next, on one clock read.
    ///
    /// ```
    /// let mut span = pertoken::span!(Op, "matmul");
    /// span.lap(pertoken::site!(Op, "softmax"));
    /// ```
    #[inline]
    pub fn lap(&mut self, next: &Site) {
        if self.open.id != 0 || enabled() {
            self.open = unsafe { sys::pertoken_span_lap(self.open, next.handle()) };
        }
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if self.open.id != 0 {
            unsafe { sys::pertoken_span_end(self.open) }
        }
    }
}

/// Counts a wait for the device from `start` until now, as a `Sync` span would have.
#[inline]
pub fn sync_wait_since(start: Ticks) {
    if enabled() {
        unsafe { sys::pertoken_sync_wait_since(start.0) }
    }
}
