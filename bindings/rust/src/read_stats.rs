//! The totals of reads as plain values.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use crate::ReadSource;

/// The totals of some reads. One that has ended is completed or failed, never both.
///
/// Sums and differences saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ReadTotals {
    /// Tickets made.
    pub requested_reads: u64,
    /// The bytes that they asked for.
    pub requested_bytes: u64,
    /// Reads that got all their bytes.
    pub completed_reads: u64,
    /// Reads that ended in an error, or with other than the bytes asked for.
    pub failed_reads: u64,
    /// Short reads included.
    pub read_bytes: u64,
    /// The sum of the reads' times.
    pub read_ns: u64,
    /// 0 in a difference.
    pub longest_read_ns: u64,
}

impl ReadTotals {
    fn combined(self, other: Self, each: fn(u64, u64) -> u64, longest_read_ns: u64) -> Self {
        Self {
            requested_reads: each(self.requested_reads, other.requested_reads),
            requested_bytes: each(self.requested_bytes, other.requested_bytes),
            completed_reads: each(self.completed_reads, other.completed_reads),
            failed_reads: each(self.failed_reads, other.failed_reads),
            read_bytes: each(self.read_bytes, other.read_bytes),
            read_ns: each(self.read_ns, other.read_ns),
            longest_read_ns,
        }
    }
}

impl Add for ReadTotals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combined(other, u64::saturating_add, self.longest_read_ns.max(other.longest_read_ns))
    }
}

impl AddAssign for ReadTotals {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for ReadTotals {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.combined(earlier, u64::saturating_sub, 0)
    }
}

impl Sum for ReadTotals {
    fn sum<All: Iterator<Item = Self>>(all: All) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// The reads of one layer, kind and source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ReadCell {
    /// From 0.
    pub layer: u32,
    /// Its name.
    pub kind: String,
    /// Why they were read.
    pub source: ReadSource,
    /// What they came to.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub totals: ReadTotals,
}

/// The cells of one tracker or of several. With the feature `serde`, it is serialised as the list of them.
///
/// ```
/// use pertoken::{ReadSource, ReadTracker};
///
/// let experts = ReadTracker::register("experts", 2, &[])?;
/// let before = experts.snapshot().stats();
/// experts.ticket(1, 0, ReadSource::Demand, 4096, None).finish(4096);
/// let token = &experts.snapshot().stats() - &before;
/// assert_eq!((&token + &token).total().read_bytes, 8192);
/// # Ok::<(), pertoken::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "Vec<ReadCell>"))]
pub struct ReadStats(Vec<ReadCell>);

impl ReadCell {
    fn place(&self) -> (u32, &str, ReadSource) {
        (self.layer, &self.kind, self.source)
    }
}

impl ReadStats {
    /// Those with any read, in order of layer, kind and source.
    pub fn cells(&self) -> &[ReadCell] {
        &self.0
    }

    /// Of all its cells.
    pub fn total(&self) -> ReadTotals {
        self.0.iter().map(|cell| cell.totals).sum()
    }
}

impl From<Vec<ReadCell>> for ReadStats {
    /// Cells of the same layer, kind and source are added up.
    fn from(mut cells: Vec<ReadCell>) -> Self {
        cells.retain(|cell| cell.totals != ReadTotals::default());
        cells.sort_by(|a, b| a.place().cmp(&b.place()));
        cells.dedup_by(|next, kept| {
            let is_same = next.place() == kept.place();
            if is_same {
                kept.totals += next.totals;
            }
            is_same
        });
        Self(cells)
    }
}

impl Add for &ReadStats {
    type Output = ReadStats;

    fn add(self, other: Self) -> ReadStats {
        [self.cells(), other.cells()].concat().into()
    }
}

impl Sub for &ReadStats {
    type Output = ReadStats;

    fn sub(self, earlier: Self) -> ReadStats {
        let before: BTreeMap<_, _> = earlier.0.iter().map(|cell| (cell.place(), cell.totals)).collect();
        let since = |cell: &ReadCell| {
            let totals = cell.totals - before.get(&cell.place()).copied().unwrap_or_default();
            ReadCell { totals, ..cell.clone() }
        };
        self.0.iter().map(since).collect::<Vec<_>>().into()
    }
}
