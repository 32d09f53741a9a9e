//! The switch and the per-token view belong to the process, so this program has a single test.

use pertoken::{span, Count, Counter, Counts, Error, Step, StepId};

#[test]
fn only_metrics_record_until_pertoken_is_on_and_again_once_it_is_off() {
    static TOKENS: Counter = Counter::new("tokens");
    let token = || {
        let step = Step::decode();
        let _span = span!(Sync, "wait");
        Count::EVALS.add(2);
        TOKENS.inc();
        step.id()
    };
    assert!(!pertoken::enabled(), "run the tests without PERTOKEN in the environment");
    assert_eq!(token(), StepId::NONE);
    assert_eq!(Counts::read(), Err(Error::NeverEnabled));

    pertoken::set_enabled(true);
    assert_ne!(token(), StepId::NONE);
    pertoken::set_enabled(false);
    assert_eq!(token(), StepId::NONE);

    let counts = Counts::read().unwrap();
    assert_eq!((counts[Count::EVALS], counts[Count::SYNC_WAITS], TOKENS.value()), (2, 1, 3));
    assert!(counts.summary("token 1").starts_with("token 1: dispatches=0 "));
    Counts::reset();
    assert!(Counts::read().unwrap().iter().map(|(_, value)| value).eq([0; 10]));
}
