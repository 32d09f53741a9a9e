//! Times the encoders of Metal command buffers. It has been compiled and linked, but has not yet run on a Mac.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use crate::sys::{self, metal::*};
use crate::text::to_c;
use crate::{BufferProfile, Site};

#[derive(Debug)]
struct Owned(*mut pertoken_metal);

// SAFETY: any thread may use it.
unsafe impl Send for Owned {}
unsafe impl Sync for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: each unfinished buffer holds a reference, so there is none.
        unsafe { pertoken_metal_destroy(self.0) }
    }
}

fn object<T>(pointer: *const T) -> *mut c_void {
    pointer.cast_mut().cast()
}

/// The timing of one command queue.
///
/// Metal's objects are given as pointers: `device.as_ptr()` from the `metal` crate, or `Retained::as_ptr(&device)` from
/// `objc2-metal`.
#[derive(Clone, Debug)]
pub struct MetalTimer(Arc<Owned>);

impl MetalTimer {
    /// Slow, so make it once.
    ///
    /// # Safety
    /// `device` is an `MTLDevice`, or null.
    pub unsafe fn new<Device>(device: *const Device, queue_name: &str) -> Self {
        Self(Arc::new(Owned(unsafe { pertoken_metal_create(object(device), to_c(queue_name).as_ptr()) })))
    }

    /// Begins to time a command buffer. Unless [`ops_wanted`](crate::ops_wanted), its calls time nothing.
    pub fn begin(&self) -> MetalBuffer {
        MetalBuffer { raw: unsafe { pertoken_metal_begin(self.0 .0) }, committed: false, timer: self.clone() }
    }
}

/// The timing of one command buffer.
#[derive(Debug)]
#[must_use = "finish it once its command buffer has completed"]
pub struct MetalBuffer {
    raw: *mut pertoken_metal_buffer,
    committed: bool,
    timer: MetalTimer,
}

// SAFETY: one thread at a time may use it, such as that of a completed handler.
unsafe impl Send for MetalBuffer {}

impl MetalBuffer {
    /// Makes a compute encoder that is timed as `op`. It is autoreleased, and the caller ends it.
    ///
    /// # Safety
    /// `commands` is the `MTLCommandBuffer` that this times.
    pub unsafe fn encoder<Commands>(&mut self, commands: *const Commands, op: &Site) -> *mut c_void {
        unsafe { pertoken_metal_encoder(self.raw, object(commands), op.handle()) }
    }

    /// Times the next encoder that the engine makes from `pass` as `op`.
    ///
    /// # Safety
    /// `pass` is an `MTLComputePassDescriptor` or an `MTLBlitPassDescriptor`.
    pub unsafe fn attach<Pass>(&mut self, pass: *const Pass, op: &Site) {
        unsafe { pertoken_metal_attach(self.raw, object(pass), op.handle()) }
    }

    /// Call it just before `commit`, in the step that the buffer is for.
    pub fn will_commit(&mut self) {
        self.committed = true;
        unsafe { pertoken_metal_will_commit(self.raw) }
    }

    /// Reports the times, and gives their profile. It never waits: while `commands` still runs, it gives itself back.
    ///
    /// # Safety
    /// `commands` is the `MTLCommandBuffer` that this times.
    pub unsafe fn finish<Commands>(mut self, commands: *const Commands) -> Result<BufferProfile, Self> {
        let mut profile = null_mut();
        if unsafe { pertoken_metal_finish(self.raw, object(commands), &mut profile) } != sys::PERTOKEN_OK {
            return Err(self);
        }
        self.raw = null_mut();
        Ok(unsafe { BufferProfile::take(profile) })
    }
}

impl Drop for MetalBuffer {
    fn drop(&mut self) {
        if self.committed && !self.raw.is_null() {
            // The GPU may still write its samples, so they are never used again, and the timer must outlast them.
            std::mem::forget(self.timer.clone());
        } else {
            unsafe { pertoken_metal_finish(self.raw, null_mut(), null_mut()) };
        }
    }
}
