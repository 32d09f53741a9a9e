//! Says where each token's time went. Mark steps and spans, then run the program under `pertoken run`.
//!
//! ```
//! use pertoken::{span, Count, Counter, Step};
//!
//! static FUSIONS: Counter = Counter::new("planner_fusions");
//!
//! for _token in 0..3 {
//!     let _step = Step::decode();
//!     {
//!         let _span = span!(Encode, "build graph");
//!         Count::DISPATCHES.inc();
//!         FUSIONS.inc();
//!     }
//!     let _span = span!(Sync, "wait for queue");
//! }
//! assert_eq!(FUSIONS.value(), 3);
//! ```
//!
//! Metrics and the totals of read trackers are always on. Steps, spans, counts and requests are off until
//! [`set_enabled`], `PERTOKEN=1` or `pertoken run`, and until then each costs one inline relaxed load.
//!
//! Nothing here panics or prints unasked. What runs into a limit records nothing, and the loss is counted and reported.
#![warn(missing_docs)]

#[macro_use]
mod sys;

mod base;
mod counts;
mod devices;
mod distribution;
#[cfg(all(feature = "metal", target_vendor = "apple"))]
mod metal;
mod metrics;
#[cfg(all(target_os = "linux", not(target_feature = "crt-static")))]
mod pin;
mod read_stats;
mod read_table;
mod reads;
mod requests;
mod snapshots;
mod spans;
mod steps;
mod text;

pub use base::{enabled, set_enabled, share, version, Error, Ticks};
pub use counts::{Count, Counts};
pub use devices::{ops_wanted, BufferProfile, BufferTimes, ProfileRow, Queue, Submission};
pub use distribution::Distribution;
#[cfg(all(feature = "metal", target_vendor = "apple"))]
pub use metal::{MetalBuffer, MetalTimer};
pub use metrics::{record_decision, Counter, Gauge, Histogram, Spec, Timer};
pub use read_stats::{ReadCell, ReadStats, ReadTotals};
pub use read_table::ReadTable;
pub use reads::{ReadSource, ReadState, ReadTracker, Ticket};
pub use requests::{Ending, Request};
pub use snapshots::{Decision, Metric, Snapshot, Value};
pub use spans::{sync_wait_since, Line, OpWork, Site, Span};
pub use steps::{Joined, Lane, Phase, Role, Step, StepId};

/// Compiles and runs the examples of the manual's page.
#[cfg(all(doctest, manual))]
#[doc = include_str!("../../../docs/bindings.md")]
struct Manual;
