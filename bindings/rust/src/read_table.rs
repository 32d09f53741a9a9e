//! What a read tracker held.

use std::borrow::Cow;
use std::fmt;

use crate::{sys, text, Error, ReadCell, ReadSource, ReadStats, ReadTotals, Snapshot};

/// A tracker's totals by layer, kind and source, at one moment or between two.
#[derive(Clone)]
pub struct ReadTable {
    _owner: Snapshot,
    table: *const sys::pertoken_read_table,
}

// SAFETY: `table` lies within the snapshot, which never changes.
unsafe impl Send for ReadTable {}
unsafe impl Sync for ReadTable {}

impl ReadTable {
    pub(crate) fn within(owner: &Snapshot, index: usize) -> Self {
        Self { _owner: owner.clone(), table: unsafe { sys::pertoken_snapshot_read_table(owner.0, index) } }
    }

    pub(crate) fn exists(&self) -> bool {
        !self.table.is_null()
    }

    /// The tracker's name.
    pub fn name(&self) -> Cow<'_, str> {
        unsafe { text::borrow(sys::pertoken_read_table_name(self.table)) }
    }

    /// How many layers it has.
    pub fn layers(&self) -> u32 {
        unsafe { sys::pertoken_read_table_layers(self.table) }
    }

    /// The names of its kinds, by index.
    pub fn kinds(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..)
            .map(|kind| unsafe { text::borrow(sys::pertoken_read_table_kind(self.table, kind)) })
            .take_while(|name| !name.is_empty())
    }

    /// One cell, or the total across each index that is `None`. [`Error::InvalidArgument`] if one is out of range.
    pub fn total(
        &self,
        layer: Option<u32>,
        kind: Option<u32>,
        source: Option<ReadSource>,
    ) -> Result<ReadTotals, Error> {
        let indices = [layer, kind, source.map(|source| source as u32)];
        let [layer, kind, source] = indices.map(|index| index.map_or(sys::PERTOKEN_ALL, i64::from));
        let mut cell = sized!(pertoken_read_cell);
        Error::check(unsafe { sys::pertoken_read_table_total(self.table, layer, kind, source, &mut cell) })?;
        Ok(ReadTotals {
            requested_reads: cell.requested_reads,
            requested_bytes: cell.requested_bytes,
            completed_reads: cell.completed_reads,
            failed_reads: cell.failed_reads,
            read_bytes: cell.read_bytes,
            read_ns: cell.read_ns,
            longest_read_ns: cell.longest_read_ns,
        })
    }

    /// Its cells as plain values, which can be added, subtracted and serialised.
    pub fn stats(&self) -> ReadStats {
        let mut cells = Vec::new();
        for layer in 0..self.layers() {
            for (index, kind) in (0..).zip(self.kinds()) {
                for source in [ReadSource::Prefill, ReadSource::Demand, ReadSource::Prefetch] {
                    let totals = self.total(Some(layer), Some(index), Some(source)).unwrap_or_default();
                    cells.push(ReadCell { layer, kind: kind.to_string(), source, totals });
                }
            }
        }
        ReadStats::from(cells)
    }

    /// As JSON.
    pub fn to_json(&self) -> String {
        unsafe { text::take(sys::pertoken_read_table_json(self.table)) }
    }
}

impl fmt::Debug for ReadTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_json())
    }
}
