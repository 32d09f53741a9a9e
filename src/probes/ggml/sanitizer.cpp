// AddressSanitizer refuses to start behind a preloaded library, unless told not to check. The command tells it through
// ASAN_OPTIONS, but a wrapper may replace that variable. These defaults are read as well, and a program's own come
// first.

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("default"), no_sanitize("address"))) const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
