//! Text on its way to and from the library.

use std::borrow::Cow;
use std::ffi::{c_char, CStr, CString};

use crate::sys;

/// C text cannot hold a NUL, so one becomes U+FFFD.
pub fn to_c(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Texts, with the array of pointers to them that the library takes.
pub struct Texts {
    _owned: Vec<CString>,
    pub pointers: Vec<*const c_char>,
}

impl Texts {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let owned: Vec<_> = texts.into_iter().map(to_c).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned }
    }
}

/// Calls `call` with the labels as the library takes them.
pub fn with_labels<T>(labels: &[(&str, &str)], call: impl FnOnce(&[sys::pertoken_label]) -> T) -> T {
    let owned: Vec<_> = labels.iter().map(|(name, value)| (to_c(name), to_c(value))).collect();
    let label = |(name, value): &(CString, CString)| sys::pertoken_label { name: name.as_ptr(), value: value.as_ptr() };
    call(&owned.iter().map(label).collect::<Vec<_>>())
}

/// # Safety
/// `text` is null, or C text that lasts for `'a`.
pub unsafe fn borrow<'a>(text: *const c_char) -> Cow<'a, str> {
    if text.is_null() {
        return Cow::Borrowed("");
    }
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// # Safety
/// `text` is what a call returned for `pertoken_text_free`.
pub unsafe fn take(text: *mut c_char) -> String {
    let copy = unsafe { borrow(text) }.into_owned();
    unsafe { sys::pertoken_text_free(text) };
    copy
}
