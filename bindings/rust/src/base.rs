//! The switch, the clock, sharing and errors.

use std::sync::atomic::Ordering;
use std::{fmt, io};

use crate::{sys, text};

/// Whether steps, spans and counts are recorded: one inline relaxed load.
#[inline(always)]
pub fn enabled() -> bool {
    // SAFETY: the library, too, only ever reads and writes it atomically.
    unsafe { sys::pertoken_detail_enabled.load(Ordering::Relaxed) != 0 }
}

/// Turns steps, spans and counts on or off. They start off, unless the environment has `PERTOKEN=1`.
pub fn set_enabled(enabled: bool) {
    unsafe { sys::pertoken_set_enabled(enabled) }
}

/// Lets the `pertoken` command see this process, as `PERTOKEN=1` does from the start. Slow. After an error, everything
/// goes on working in private memory.
pub fn share() -> io::Result<()> {
    Error::check(unsafe { sys::pertoken_share() }).map_err(|_| io::Error::last_os_error())
}

/// The library's release, such as `0.2.0`.
pub fn version() -> String {
    unsafe { text::borrow(sys::pertoken_version()) }.into_owned()
}

/// A reading of pertoken's clock, for what is recorded after the fact. Any thread may use it.
#[derive(Clone, Copy, Debug)]
pub struct Ticks(pub(crate) sys::pertoken_ticks);

impl Ticks {
    /// Reads the clock.
    #[inline]
    pub fn now() -> Self {
        Self(unsafe { sys::pertoken_now() })
    }
}

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Error {
    /// An argument is invalid or out of range.
    InvalidArgument = sys::PERTOKEN_INVALID_ARGUMENT,
    /// The system refused, or what was asked for is no longer kept.
    Unavailable = sys::PERTOKEN_UNAVAILABLE,
    /// The name is taken by something of another kind or shape.
    NameClash = sys::PERTOKEN_NAME_CLASH,
    /// A table is full.
    LimitReached = sys::PERTOKEN_LIMIT_REACHED,
    /// pertoken has never been on, so nothing was counted.
    NeverEnabled = sys::PERTOKEN_NEVER_ENABLED,
}

impl Error {
    pub(crate) fn check(status: u32) -> Result<(), Self> {
        match status {
            sys::PERTOKEN_OK => Ok(()),
            sys::PERTOKEN_INVALID_ARGUMENT => Err(Self::InvalidArgument),
            sys::PERTOKEN_NAME_CLASH => Err(Self::NameClash),
            sys::PERTOKEN_LIMIT_REACHED => Err(Self::LimitReached),
            sys::PERTOKEN_NEVER_ENABLED => Err(Self::NeverEnabled),
            _ => Err(Self::Unavailable),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&unsafe { text::borrow(sys::pertoken_status_text(*self as u32)) })
    }
}

impl std::error::Error for Error {}
