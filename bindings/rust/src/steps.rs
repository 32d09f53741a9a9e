//! Lanes (engine contexts) and steps (passes on a lane).

use std::marker::PhantomData;

use crate::text::to_c;
use crate::{enabled, sys, Counts, Error};

/// What a lane's model is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Role {
    /// Its tokens are the output.
    Main = sys::PERTOKEN_ROLE_MAIN,
    /// It proposes tokens for a main lane to check.
    Draft = sys::PERTOKEN_ROLE_DRAFT,
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Phase {
    /// Processes a prompt.
    Prefill = sys::PERTOKEN_PHASE_PREFILL,
    /// Generates.
    Decode = sys::PERTOKEN_PHASE_DECODE,
    /// Both, in one batch.
    Mixed = sys::PERTOKEN_PHASE_MIXED,
    /// Anything else, such as a warm-up.
    Other = sys::PERTOKEN_PHASE_OTHER,
}

/// One engine context, which lasts as long as the process.
#[derive(Clone, Copy, Debug)]
pub struct Lane(pub(crate) sys::pertoken_lane);

impl Lane {
    /// The lane of a program that makes none.
    pub const DEFAULT: Self = Self(sys::pertoken_lane::ZERO);

    /// Makes a lane. Slow. Past the limit on lanes, it gives the default one.
    pub fn new(model: &str, role: Role) -> Self {
        Self(unsafe { sys::pertoken_lane_create(to_c(model).as_ptr(), role as u32) })
    }

    /// Says that this lane is one rank of a model that several lanes or processes share.
    pub fn set_group(self, group: &str, rank: u32) {
        unsafe { sys::pertoken_lane_set_group(self.0, to_c(group).as_ptr(), rank) }
    }

    /// Names a setting, such as `threads`, that reports show beside the lane. Slow.
    pub fn set(self, setting: &str, value: impl std::fmt::Display) {
        unsafe { sys::pertoken_lane_set(self.0, to_c(setting).as_ptr(), to_c(&value.to_string()).as_ptr()) }
    }

    /// Begins a step, and makes it the calling thread's. Pass 0 for tokens that are not yet known.
    #[inline]
    pub fn step(self, phase: Phase, input_tokens: u32, output_tokens: u32) -> Step {
        if !enabled() {
            return Step(StepId::NONE);
        }
        Step(StepId(unsafe { sys::pertoken_step_begin(self.0, phase as u32, input_tokens, output_tokens) }))
    }
}

/// One pass on a lane, which ends when this is dropped, on any thread.
///
/// ```
/// use pertoken::{Count, Step};
/// # pertoken::set_enabled(true);
/// let step = Step::decode();
/// Count::DISPATCHES.add(3);
/// let ended = step.end();
/// ended.set_tokens(1, 2);
/// assert_eq!(ended.counts()?[Count::DISPATCHES], 3);
/// # Ok::<(), pertoken::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the step ends when this is dropped: bind it, as in `let _step = ...`"]
pub struct Step(StepId);

impl Step {
    /// One token in and one out, on the default lane.
    #[inline]
    pub fn decode() -> Self {
        Lane::DEFAULT.step(Phase::Decode, 1, 1)
    }

    /// A prompt of `input_tokens` and no output, on the default lane.
    #[inline]
    pub fn prefill(input_tokens: u32) -> Self {
        Lane::DEFAULT.step(Phase::Prefill, input_tokens, 0)
    }

    /// A copyable name for the step, for other threads and for after its end.
    #[inline]
    pub fn id(&self) -> StepId {
        self.0
    }

    /// Ends the step now.
    #[inline]
    pub fn end(self) -> StepId {
        self.0
    }
}

impl Drop for Step {
    #[inline]
    fn drop(&mut self) {
        if self.0 != StepId::NONE {
            unsafe { sys::pertoken_step_end(self.0 .0) }
        }
    }
}

/// Names a step without keeping it open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepId(pub(crate) sys::pertoken_step);

impl Eq for StepId {}

impl StepId {
    /// No step, as are those begun while pertoken is off. Calls on it do nothing.
    pub const NONE: Self = Self(sys::pertoken_step::ZERO);

    /// The step that the calling thread's events go to: its own, else the only open one, else none.
    pub fn current() -> Self {
        Self(unsafe { sys::pertoken_step_current() })
    }

    /// Corrects the step's tokens, while it is open or soon after its end.
    #[inline]
    pub fn set_tokens(self, input_tokens: u32, output_tokens: u32) {
        if self != Self::NONE {
            unsafe { sys::pertoken_step_set_tokens(self.0, input_tokens, output_tokens) }
        }
    }

    /// Makes the calling thread work for this step for a while. It is needed only where several are open at once.
    #[inline]
    pub fn join(self) -> Joined {
        let before = (self != Self::NONE).then(|| unsafe { sys::pertoken_step_join(self.0) });
        Joined { before, _on_one_thread: PhantomData }
    }

    /// What has been counted for the step. [`Error::Unavailable`] for no step, and some 500 steps after its end.
    pub fn counts(self) -> Result<Counts, Error> {
        Counts::filled(|out| unsafe { sys::pertoken_step_counts(self.0, out) })
    }
}

/// When this is dropped, the thread goes back to the step that it worked for before [`StepId::join`].
#[derive(Debug)]
#[must_use = "the thread leaves the step when this is dropped"]
pub struct Joined {
    before: Option<sys::pertoken_step>,
    _on_one_thread: PhantomData<*const ()>,
}

impl Drop for Joined {
    #[inline]
    fn drop(&mut self) {
        if let Some(before) = self.before {
            unsafe { sys::pertoken_step_join(before) };
        }
    }
}
