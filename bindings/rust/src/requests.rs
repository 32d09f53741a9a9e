//! Requests, which give time to first token and the time between tokens.

use crate::{enabled, sys, Lane, StepId};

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
        Self(if enabled() { unsafe { sys::pertoken_request_begin(lane.0) } } else { sys::pertoken_request::ZERO })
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
            unsafe { sys::pertoken_request_end(self.0) }
        }
    }
}
