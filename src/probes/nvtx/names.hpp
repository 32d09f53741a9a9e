// Turns each form of name that NVTX allows for a range into a site.
#pragma once

#include <pertoken/pertoken.h>

#include "nvtx/nvtx_abi.hpp"

namespace ptk::nvtx {

/// What the program is given for a domain or a registered string. Null is the default domain, or no text.
using Handle = const void*;

/// The same text gives the same handle, so that every module of a program shares a domain's stack.
Handle handle_of(const char* text);
Handle handle_of(const wchar_t* text);

pertoken_site site_of(Handle domain, const char* name);
pertoken_site site_of(Handle domain, const wchar_t* name);
pertoken_site site_of(Handle domain, const Attributes* attributes);

}  // namespace ptk::nvtx
