//! Steps, spans and counts.

use std::{panic, thread};

use pertoken::{site, span, Count, Error, Step, StepId, Ticks};

fn begin() -> Step {
    pertoken::set_enabled(true);
    Step::decode()
}

#[test]
fn a_thread_counts_for_the_step_that_it_joins_and_then_for_its_own() {
    let (outer, inner) = (begin(), begin());
    {
        let _joined = outer.id().join();
        Count::BARRIERS.add(5);
    }
    Count::BARRIERS.add(7);
    assert_eq!(inner.end().counts().unwrap()[Count::BARRIERS], 7);
    assert_eq!(outer.end().counts().unwrap()[Count::BARRIERS], 5);
}

#[test]
fn a_step_may_end_on_another_thread() {
    let step = begin();
    assert_eq!(StepId::current(), step.id());
    let ended = thread::spawn(move || step.end()).join().unwrap();
    assert_ne!(StepId::current(), ended);
}

#[test]
fn only_the_outermost_sync_span_counts() {
    let step = begin();
    {
        let _outer = span!(Sync, "outer");
        let mut inner = span!(Sync, "inner");
        inner.lap(site!(Sync, "next"));
    }
    pertoken::sync_wait_since(Ticks::now());
    assert_eq!(step.end().counts().unwrap()[Count::SYNC_WAITS], 2);
}

#[test]
fn a_span_may_be_recorded_from_another_thread_after_the_fact() {
    let step = begin();
    let (start, id) = (Ticks::now(), step.id());
    thread::spawn(move || site!(Sync, "moved").record_since(start, id)).join().unwrap();
    assert_eq!(step.end().counts().unwrap()[Count::SYNC_WAITS], 1);
}

#[test]
fn a_panic_ends_the_span_and_the_step() {
    let step = begin();
    let id = step.id();
    let unwound = panic::catch_unwind(move || {
        let (_step, _span) = (step, span!(Sync, "doomed"));
        panic!("the engine failed");
    });
    assert!(unwound.is_err());
    assert_ne!(StepId::current(), id);
    assert_eq!(id.counts().unwrap()[Count::SYNC_WAITS], 1);
}

#[test]
fn an_engine_has_counts_of_its_own() {
    let evictions = Count::register("evictions").unwrap();
    assert_eq!((Count::register("evictions"), evictions.name()), (Ok(evictions), "evictions".into()));
    assert_eq!(Count::register("evals"), Ok(Count::EVALS));
    assert_eq!(Count::register(""), Err(Error::InvalidArgument));
    let step = begin();
    evictions.add(4);
    assert!(step.end().counts().unwrap().iter().filter(|&(_, value)| value != 0).eq([(evictions, 4)]));
}
