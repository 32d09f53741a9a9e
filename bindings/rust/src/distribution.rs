//! What a histogram held.

use std::fmt;

use crate::{sys, Error, Snapshot};

/// A histogram's values at one moment, or between two.
#[derive(Clone)]
pub struct Distribution {
    _owner: Snapshot,
    values: *const sys::pertoken_distribution,
    summary: Box<sys::pertoken_histogram_summary>,
}

// SAFETY: `values` lies within the snapshot, which never changes.
unsafe impl Send for Distribution {}
unsafe impl Sync for Distribution {}

impl Distribution {
    /// # Safety
    /// `values` is null, or came from `owner`.
    pub(crate) unsafe fn within(owner: &Snapshot, values: *const sys::pertoken_distribution) -> Self {
        let mut summary = Box::new(sized!(pertoken_histogram_summary));
        unsafe { sys::pertoken_distribution_summary(values, &mut *summary) };
        Self { _owner: owner.clone(), values, summary }
    }

    /// How many values were recorded.
    pub fn count(&self) -> u64 {
        self.summary.count
    }

    /// Their exact sum.
    pub fn sum(&self) -> u128 {
        (u128::from(self.summary.sum_high) << 64) | u128::from(self.summary.sum)
    }

    /// `None` if it is empty.
    pub fn mean(&self) -> Option<f64> {
        (self.count() != 0).then(|| self.sum() as f64 / self.count() as f64)
    }

    /// `None` if it is empty, and in a difference.
    pub fn min(&self) -> Option<u64> {
        self.summary.has_extremes.then_some(self.summary.min)
    }

    /// `None` if it is empty, and in a difference.
    pub fn max(&self) -> Option<u64> {
        self.summary.has_extremes.then_some(self.summary.max)
    }

    /// The value of rank `ceil(q * count)`, within 1%. `None` if it is empty, or unless `q` is from 0 to 1.
    pub fn quantile(&self, q: f64) -> Option<u64> {
        let mut value = 0;
        Error::check(unsafe { sys::pertoken_distribution_quantile(self.values, q, &mut value) }).ok().map(|()| value)
    }

    /// Counts by `floor(log2)`, with 0 in the first and all from 2^15 in the last.
    pub fn log2_buckets(&self) -> &[u64; 16] {
        &self.summary.log2_buckets
    }

    /// Each of the histogram's bounds, with how many values were at most that.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        let summary = &self.summary;
        summary.bounds.iter().copied().zip(summary.counts_up_to.iter().copied()).take(summary.bound_count)
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Distribution").field("count", &self.count()).field("sum", &self.sum()).finish_non_exhaustive()
    }
}
