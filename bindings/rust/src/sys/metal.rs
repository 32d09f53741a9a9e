//! `pertoken/metal.h`.

use std::ffi::{c_char, c_void};

#[cfg(test)]
use super::check;
use super::{pertoken_profile, pertoken_site};

opaque!(pertoken_metal, pertoken_metal_buffer);

functions! {
    fn pertoken_metal_create(device: *mut c_void, queue_name: *const c_char) -> *mut pertoken_metal;
    fn pertoken_metal_destroy(metal: *mut pertoken_metal);
    fn pertoken_metal_begin(metal: *mut pertoken_metal) -> *mut pertoken_metal_buffer;
    fn pertoken_metal_encoder(
        buffer: *mut pertoken_metal_buffer, command_buffer: *mut c_void, op: pertoken_site
    ) -> *mut c_void;
    fn pertoken_metal_attach(buffer: *mut pertoken_metal_buffer, pass: *mut c_void, op: pertoken_site);
    fn pertoken_metal_will_commit(buffer: *mut pertoken_metal_buffer);
    fn pertoken_metal_finish(
        buffer: *mut pertoken_metal_buffer, command_buffer: *mut c_void, profile: *mut *mut pertoken_profile
    ) -> u32;
}
