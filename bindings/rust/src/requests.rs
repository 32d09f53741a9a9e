//! Requests, which give time to first token and the time between tokens.

use std::time::Duration;

use crate::{enabled, sys, Lane, StepId};

/// Why a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Ending {
    /// The model or a stop word ended it.
    Stop = sys::PERTOKEN_ENDING_STOP,
    /// It reached a limit on tokens.
    Length = sys::PERTOKEN_ENDING_LENGTH,
    /// Its client gave it up.
    Cancelled = sys::PERTOKEN_ENDING_CANCELLED,
    /// It failed.
    Error = sys::PERTOKEN_ENDING_ERROR,
}

/// One generation, from its arrival until this is dropped. Any thread may use it.
///
/// ```
/// use pertoken::{Lane, Request, Step};
///
/// let request = Request::begin(Lane::DEFAULT);
/// let step = Step::decode();
/// request.join(step.id());
/// step.end();
/// request.add_tokens(1);
/// ```
#[derive(Debug)]
#[must_use = "the request ends when this is dropped"]
pub struct Request(sys::pertoken_request);

impl Request {
    /// A request has arrived. Call it before any queue, so that the wait is part of its time to first token.
    #[inline]
    pub fn begin(lane: Lane) -> Self {
        Self::begin_after(lane, Duration::ZERO)
    }

    /// The same, for one that has `waited` since it arrived.
    #[inline]
    pub fn begin_after(lane: Lane, waited: Duration) -> Self {
        if !enabled() {
            return Self(sys::pertoken_request::ZERO);
        }
        Self(unsafe { sys::pertoken_request_begin_after(lane.0, waited.as_nanos().try_into().unwrap_or(u64::MAX)) })
    }

    /// Names the slot that serves it, for an engine that has a fixed set of them.
    pub fn set_slot(&self, slot: u32) {
        unsafe { sys::pertoken_request_set_slot(self.0, slot) }
    }

    /// The tokens of its prompt. `repeated` are those processed that an earlier request had had processed too.
    pub fn set_prompt(&self, cached: u32, processed: u32, repeated: u32) {
        unsafe { sys::pertoken_request_set_prompt(self.0, cached, processed, repeated) }
    }

    /// It has lost its place because the cache was full, and waits until it joins a step again.
    pub fn preempt(&self) {
        unsafe { sys::pertoken_request_preempt(self.0) }
    }

    /// Ends it, with the reason.
    pub fn end(self, ending: Ending) {
        unsafe { sys::pertoken_request_end_as(std::mem::ManuallyDrop::new(self).0, ending as u32) }
    }

    /// Says that `step`, which is open, works for this request, perhaps among others.
    #[inline]
    pub fn join(&self, step: StepId) {
        if self.0.id != 0 {
            unsafe { sys::pertoken_request_join(self.0, step.0) }
        }
    }

    /// The request has got `tokens` more output tokens, now.
    #[inline]
    pub fn add_tokens(&self, tokens: u32) {
        if self.0.id != 0 {
            unsafe { sys::pertoken_request_add_tokens(self.0, tokens) }
        }
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        if self.0.id != 0 {
            unsafe { sys::pertoken_request_end_as(self.0, sys::PERTOKEN_ENDING_UNKNOWN) }
        }
    }
}
