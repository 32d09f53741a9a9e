//! The read tracker.

use std::time::Duration;
use std::{panic, thread};

use pertoken::{Error, ReadSource, ReadState, ReadTracker, Snapshot};

#[test]
fn a_clone_watches_a_read_on_another_thread() {
    let tracker = ReadTracker::register("watched", 2, &["attention", "experts"]).unwrap();
    let ticket = tracker.ticket(1, 1, ReadSource::Prefetch, 100, None);
    let watcher = ticket.clone();
    assert!(!watcher.done());
    assert_eq!(watcher.wait_timeout(Duration::from_micros(10)), ReadState::Pending);
    thread::spawn(move || ticket.measure(|| Ok::<_, ()>(100)));
    assert_eq!(watcher.wait(), ReadState::Completed);
    assert!(watcher.done());

    let table = Snapshot::take().reads().find(|table| table.name() == "watched").unwrap();
    assert!(table.kinds().eq(["attention", "experts"]) && table.layers() == 2);
    assert_eq!(table.total(Some(1), Some(1), Some(ReadSource::Prefetch)).unwrap().read_bytes, 100);
    assert_eq!(table.total(None, None, Some(ReadSource::Demand)).unwrap().requested_reads, 0);
}

#[test]
fn errors_short_reads_and_panics_fail_the_read() {
    let tracker = ReadTracker::register("", 1, &[]).unwrap();
    let tickets = [(); 4].map(|()| tracker.ticket(0, 0, ReadSource::Demand, 100, Some(1)));
    assert_eq!(tickets[0].measure(|| Err("no disk")), Err("no disk"));
    assert_eq!(tickets[1].measure(|| Ok::<_, ()>(40)), Ok(40));
    assert!(panic::catch_unwind(|| tickets[2].measure::<()>(|| panic!("no disk"))).is_err());
    assert!(tickets[..3].iter().all(|ticket| ticket.state() == ReadState::Failed));
    drop(tickets);

    let all = tracker.snapshot().total(None, None, None).unwrap();
    assert_eq!((all.requested_reads, all.requested_bytes), (4, 400));
    assert_eq!((all.completed_reads, all.failed_reads, all.read_bytes), (0, 3, 40));
}

#[test]
fn an_index_out_of_range_is_an_error_and_the_ticket_still_signals() {
    let tracker = ReadTracker::register("small", 1, &[]).unwrap();
    let ticket = tracker.ticket(1, 0, ReadSource::Demand, 8, None);
    assert_eq!(ticket.status(), Err(Error::InvalidArgument));
    ticket.finish(8);
    assert!(ticket.done());
    assert_eq!(tracker.record_use(0, 3, Some(0), true), Err(Error::InvalidArgument));
    assert_eq!(tracker.snapshot().total(Some(1), None, None), Err(Error::InvalidArgument));
    assert_eq!(ReadTracker::register("small", 2, &[]).unwrap_err(), Error::NameClash);
}
