//! Spans: stretches of a thread's time, each on one line of the ledger.

use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::text::to_c;
use crate::{enabled, sys, StepId, Ticks};

/// The ledger line that a span's time goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum SpanKind {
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

/// Begins a [`Span`] of a [`SpanKind`], with a constant name.
///
/// ```
/// let _span = pertoken::span!(Encode, "build graph");
/// ```
#[macro_export]
macro_rules! span {
    ($kind:ident, $name:expr $(,)?) => {
        $crate::site!($kind, $name).enter()
    };
}

/// A `&'static` [`Site`] of a [`SpanKind`], with a constant name.
#[macro_export]
macro_rules! site {
    ($kind:ident, $name:expr $(,)?) => {{
        static PERTOKEN_SITE: $crate::Site = $crate::Site::new($crate::SpanKind::$kind, $name);
        &PERTOKEN_SITE
    }};
}

/// A span's kind and name. Names must come from a bounded set: put no token or request number in one.
#[derive(Clone, Debug)]
pub struct Site {
    kind: SpanKind,
    name: &'static str,
    handle: OnceLock<sys::pertoken_site>,
}

fn register(kind: SpanKind, name: &str, layer: Option<u16>) -> sys::pertoken_site {
    unsafe { sys::pertoken_site_register(kind as u32, to_c(name).as_ptr(), layer.map_or(-1, i32::from)) }
}

impl Site {
    /// For a `static`. It is registered when it first records.
    pub const fn new(kind: SpanKind, name: &'static str) -> Self {
        Self { kind, name, handle: OnceLock::new() }
    }

    /// For a name that is known only at run time, or one that belongs to a model's layer. It takes a lock, so keep it.
    pub fn register(kind: SpanKind, name: &str, layer: Option<u16>) -> Self {
        Self { kind, name: "", handle: register(kind, name, layer).into() }
    }

    #[inline]
    pub(crate) fn handle(&self) -> sys::pertoken_site {
        *self.handle.get_or_init(|| register(self.kind, self.name, None))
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
