//! Keeps a `cdylib` that holds the runtime loaded, as `-z nodelete` would: threads call into it when they end, which
//! may be after `dlclose`. A dependency has no way to pass that flag to the linker.

use std::ffi::{c_char, c_int, c_void};

const RTLD_LAZY: c_int = 0x1;
const RTLD_NOLOAD: c_int = 0x4;
const RTLD_NODELETE: c_int = 0x1000;

extern "C" {
    /// `Dl_info` is four pointers, of which the first is the file's name.
    fn dladdr(address: *const c_void, info: *mut [*const c_char; 4]) -> c_int;
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlerror() -> *mut c_char;
}

extern "C" fn pin() {
    let mut info = [std::ptr::null(); 4];
    // SAFETY: `info` has room for what dladdr writes, and RTLD_NOLOAD runs no code.
    unsafe {
        if dladdr(pin as *const c_void, &mut info) != 0
            && dlopen(info[0], RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE).is_null()
        {
            // An executable cannot be opened, and needs no pin. The host must not find the error.
            dlerror();
        }
    }
}

#[used]
#[link_section = ".init_array"]
static AT_LOAD: extern "C" fn() = pin;
