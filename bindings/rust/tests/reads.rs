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

#[test]
fn statistics_add_and_subtract_by_the_names_of_their_kinds() {
    let first = ReadTracker::register("first", 2, &["up", "down"]).unwrap();
    let second = ReadTracker::register("second", 3, &["down"]).unwrap();
    first.ticket(1, 1, ReadSource::Demand, 10, None).finish(10);
    second.ticket(1, 0, ReadSource::Demand, 5, None).finish(5);
    second.ticket(2, 0, ReadSource::Prefetch, 7, None).fail();
    let (first, second) = (first.snapshot().stats(), second.snapshot().stats());
    let both = &first + &second;
    let cells: Vec<_> = both.cells().iter().map(|cell| (cell.layer, &*cell.kind, cell.totals.read_bytes)).collect();
    assert_eq!(cells, [(1, "down", 15), (2, "down", 0)]);
    assert_eq!((&both - &second).cells().len(), 1);
    assert_eq!((&both - &second).total(), first.total() - Default::default());
    assert_eq!(&first - &both, Default::default());
}

#[cfg(feature = "serde")]
#[test]
fn statistics_come_back_from_json() {
    let tracker = ReadTracker::register("stored", 1, &["up"]).unwrap();
    tracker.ticket(0, 0, ReadSource::Prefetch, 10, None).finish(10);
    let stats = tracker.snapshot().stats();
    let json = serde_json::to_value(&stats).unwrap();
    assert_eq!((&json[0]["source"], &json[0]["read_bytes"]), (&"prefetch".into(), &10.into()));
    assert_eq!(json, serde_json::from_str::<serde_json::Value>(&tracker.snapshot().to_json()).unwrap()["cells"]);
    assert_eq!(serde_json::from_value::<pertoken::ReadStats>(json).unwrap(), stats);
}
