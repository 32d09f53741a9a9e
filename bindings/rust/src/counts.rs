//! Per-step counts.

use std::borrow::Cow;
use std::fmt;

use crate::{enabled, sys, text, Error};

/// Something that is counted for each step, while pertoken is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count(u32);

impl Count {
    /// Kernels launched.
    pub const DISPATCHES: Self = Self(sys::PERTOKEN_COUNT_DISPATCHES);
    /// Barriers encoded.
    pub const BARRIERS: Self = Self(sys::PERTOKEN_COUNT_BARRIERS);
    /// Command buffers submitted.
    pub const COMMITS: Self = Self(sys::PERTOKEN_COUNT_COMMITS);
    /// Allocations that no pool could serve.
    pub const COLD_ALLOCS: Self = Self(sys::PERTOKEN_COUNT_COLD_ALLOCS);
    /// Updates of what is resident on the device.
    pub const RESIDENCY_FLUSHES: Self = Self(sys::PERTOKEN_COUNT_RESIDENCY_FLUSHES);
    /// Waits for the device. An outermost `Sync` span raises it.
    pub const SYNC_WAITS: Self = Self(sys::PERTOKEN_COUNT_SYNC_WAITS);
    /// The nanoseconds of those waits.
    pub const SYNC_WAIT_NS: Self = Self(sys::PERTOKEN_COUNT_SYNC_WAIT_NS);
    /// Evaluations of a lazy graph.
    pub const EVALS: Self = Self(sys::PERTOKEN_COUNT_EVALS);
    /// Scalars read back to the host.
    pub const ITEM_READS: Self = Self(sys::PERTOKEN_COUNT_ITEM_READS);
    /// Tensors read back to the host.
    pub const BLOB_READS: Self = Self(sys::PERTOKEN_COUNT_BLOB_READS);

    /// A count of the engine's own. The same name gives the same count. It takes a lock, so keep it.
    pub fn register(name: &str) -> Result<Self, Error> {
        match unsafe { sys::pertoken_count_register(text::to_c(name).as_ptr()) } {
            0 if name.is_empty() => Err(Error::InvalidArgument),
            0 => Err(Error::LimitReached),
            id => Ok(Self(id)),
        }
    }

    /// Its name in reports.
    pub fn name(self) -> Cow<'static, str> {
        unsafe { text::borrow(sys::pertoken_count_name(self.0)) }
    }

    /// Adds 1.
    #[inline(always)]
    pub fn inc(self) {
        self.add(1);
    }

    /// Adds `amount`: a store to memory that only this thread writes.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)] // It records, as `Counter::add` does, and is no sum.
    pub fn add(self, amount: u64) {
        if enabled() {
            unsafe { sys::pertoken_count(self.0, amount) }
        }
    }
}

/// The value of every count. Index it with a [`Count`].
///
/// ```
/// use pertoken::{Count, Counts};
/// # pertoken::set_enabled(true);
/// Counts::reset();
/// Count::COMMITS.inc();
/// assert_eq!(Counts::read()?[Count::COMMITS], 1);
/// # Ok::<(), pertoken::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Counts(sys::pertoken_counts);

impl Counts {
    pub(crate) fn filled(fill: impl FnOnce(&mut sys::pertoken_counts) -> u32) -> Result<Self, Error> {
        let mut counts = sized!(pertoken_counts);
        Error::check(fill(&mut counts)).map(|()| Self(counts))
    }

    /// What all threads have counted since the last reset, or [`Error::NeverEnabled`].
    pub fn read() -> Result<Self, Error> {
        Self::filled(|out| unsafe { sys::pertoken_counts_read(out) })
    }

    /// Makes [`Counts::read`] start again from 0. Steps, snapshots and exporters see no change.
    pub fn reset() {
        unsafe { sys::pertoken_counts_reset() }
    }

    /// Every count that exists, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Count, u64)> + '_ {
        (0..).map(Count).zip(self.0.values.iter().copied()).filter(|(count, _)| !count.name().is_empty())
    }

    /// One line: `label: dispatches=3 barriers=0 ...`.
    pub fn summary(&self, label: &str) -> String {
        unsafe { text::take(sys::pertoken_counts_summary(&self.0, text::to_c(label).as_ptr())) }
    }
}

impl std::ops::Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.0.values[count.0 as usize]
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(count, value)| (count.name(), value))).finish()
    }
}
