//! The read tracker, for engines that stream weights from storage.

use std::time::Duration;

use crate::text::{to_c, Texts};
use crate::{sys, Error, ReadTable, Snapshot};

/// Why weights are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
#[repr(u32)]
pub enum ReadSource {
    /// For a prompt.
    Prefill = sys::PERTOKEN_READ_PREFILL,
    /// A step needs them now.
    Demand = sys::PERTOKEN_READ_DEMAND,
    /// A later step may need them.
    Prefetch = sys::PERTOKEN_READ_PREFETCH,
}

/// How far a read has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadState {
    /// It has not ended.
    Pending,
    /// It got all its bytes.
    Completed,
    /// It ended in an error, or with other than the bytes asked for.
    Failed,
}

impl ReadState {
    #[inline]
    fn from_raw(state: u32) -> Self {
        match state {
            sys::PERTOKEN_READ_PENDING => Self::Pending,
            sys::PERTOKEN_READ_COMPLETED => Self::Completed,
            _ => Self::Failed,
        }
    }
}

fn raw_item(item: Option<u32>) -> i64 {
    item.map_or(sys::PERTOKEN_NO_ITEM, i64::from)
}

/// A table of reads by layer, kind and source, which lasts as long as the process. Its totals are always on.
///
/// ```
/// use pertoken::{ReadSource, ReadState, ReadTracker};
/// use std::io::Read;
///
/// let experts = ReadTracker::register("experts", 24, &["gate", "up", "down"])?;
/// let ticket = experts.ticket(3, 0, ReadSource::Demand, 4096, Some(17));
/// let watcher = ticket.clone();
/// std::thread::spawn(move || ticket.measure(|| std::io::repeat(0).read(&mut [0; 4096])));
/// assert_eq!(watcher.wait(), ReadState::Completed);
/// assert_eq!(experts.snapshot().total(Some(3), None, None)?.read_bytes, 4096);
/// # Ok::<(), pertoken::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ReadTracker(sys::pertoken_read_tracker);

impl ReadTracker {
    /// With no `kinds` they are `gate`, `up` and `down`. The same name gives the same tracker, or [`Error::NameClash`]
    /// if its shape differs. It takes a lock, so keep the result.
    pub fn register(name: &str, layers: u32, kinds: &[&str]) -> Result<Self, Error> {
        let (name, kinds) = (to_c(name), Texts::new(kinds.iter().copied()));
        let spec = sys::pertoken_read_tracker_spec {
            size: std::mem::size_of::<sys::pertoken_read_tracker_spec>(),
            name: name.as_ptr(),
            layers,
            kinds: kinds.pointers.as_ptr(),
            kind_count: kinds.pointers.len(),
        };
        let mut handle = sys::pertoken_read_tracker::ZERO;
        Error::check(unsafe { sys::pertoken_read_tracker_register(&spec, &mut handle) }).map(|()| Self(handle))
    }

    /// Counts a request for `bytes` of `item`, such as an expert. With an index out of range the ticket still times and
    /// signals its read, but only the loss is counted, and [`Ticket::status`] says so.
    #[inline]
    pub fn ticket(self, layer: u32, kind: u32, source: ReadSource, bytes: u64, item: Option<u32>) -> Ticket {
        Ticket(unsafe { sys::pertoken_ticket_create(self.0, layer, kind, source as u32, bytes, raw_item(item)) })
    }

    /// Says that the step needed `item` now, and whether it was in memory already.
    #[inline]
    pub fn record_use(self, layer: u32, kind: u32, item: Option<u32>, hit: bool) -> Result<(), Error> {
        Error::check(unsafe { sys::pertoken_read_tracker_use(self.0, layer, kind, raw_item(item), hit) })
    }

    /// What it holds now.
    pub fn snapshot(self) -> ReadTable {
        ReadTable::within(&Snapshot(unsafe { sys::pertoken_read_tracker_snapshot(self.0) }), 0)
    }
}

/// One read. Send it to the thread that reads, and keep a clone to watch. One that is dropped unfinished stays
/// requested only, and pending.
#[derive(Debug)]
pub struct Ticket(*mut sys::pertoken_ticket);

// SAFETY: any thread that holds a reference may use a ticket, and references are counted atomically.
unsafe impl Send for Ticket {}
unsafe impl Sync for Ticket {}

/// Ends a read even if its closure gives an error or panics, so that nobody waits for it for ever.
struct FinishOnDrop<'a> {
    ticket: &'a Ticket,
    read_bytes: i64,
}

impl Drop for FinishOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        unsafe { sys::pertoken_ticket_finish_blocking(self.ticket.0, self.read_bytes) }
    }
}

impl Ticket {
    /// Whether the read is counted in its tracker.
    pub fn status(&self) -> Result<(), Error> {
        Error::check(unsafe { sys::pertoken_ticket_status(self.0) })
    }

    /// Starts the read's clock. A read that is finished without it takes no time.
    #[inline]
    pub fn begin(&self) {
        unsafe { sys::pertoken_ticket_begin(self.0) }
    }

    /// Ends the read, with the bytes that it got. Only a ticket's first end counts.
    #[inline]
    pub fn finish(&self, read_bytes: u64) {
        unsafe { sys::pertoken_ticket_finish(self.0, read_bytes.try_into().unwrap_or(-1)) }
    }

    /// Ends the read as an error.
    #[inline]
    pub fn fail(&self) {
        unsafe { sys::pertoken_ticket_finish(self.0, -1) }
    }

    /// Begins, calls `read`, and ends with its result, which is passed on. An error or a panic fails the read.
    #[inline]
    pub fn measure<E>(&self, read: impl FnOnce() -> Result<usize, E>) -> Result<usize, E> {
        let mut finish = FinishOnDrop { ticket: self, read_bytes: -1 };
        self.begin();
        let bytes = read()?;
        finish.read_bytes = bytes.try_into().unwrap_or(-1);
        Ok(bytes)
    }

    /// One acquire load: once it is not pending, all that the finishing thread wrote before is visible.
    #[inline]
    pub fn state(&self) -> ReadState {
        ReadState::from_raw(unsafe { sys::pertoken_ticket_state(self.0) })
    }

    /// Whether the read has ended, well or not.
    #[inline]
    pub fn done(&self) -> bool {
        self.state() != ReadState::Pending
    }

    /// Blocks until the read ends, and puts that time on the ledger's `read` line.
    pub fn wait(&self) -> ReadState {
        self.wait_timeout(Duration::MAX)
    }

    /// As [`Self::wait`], but gives [`ReadState::Pending`] after `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> ReadState {
        let timeout_ns = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        ReadState::from_raw(unsafe { sys::pertoken_ticket_wait(self.0, timeout_ns) })
    }
}

impl Clone for Ticket {
    #[inline]
    fn clone(&self) -> Self {
        unsafe { sys::pertoken_ticket_retain(self.0) };
        Self(self.0)
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        unsafe { sys::pertoken_ticket_release(self.0) }
    }
}
