// Spans. The ledger nests the spans of one thread, and lets those of different threads compete. A BEAM process has no
// thread of its own, so its outermost span borrows a made-up one, and all inside it are recorded there when they end.
// The C ABI cannot name a thread, so this uses the runtime's private calls.
#pragma once

#include "steps.hpp"

namespace ptk::nif {

/// A span that is dropped without an end, as when its process is killed, records nothing.
struct Span {
    pertoken_site site;
    pertoken_step step;
    uint32_t track;
    bool owns_track;
    bool in_sync;
    bool counts_wait;
    pertoken_ticks start;
    std::atomic<bool> ended{false};

    ~Span();
};

/// `outer` is the span that the process is in, if any. An invalid `site` does no harm, since readers check it.
Term span_begin(ErlNifEnv* env, Step* step, Span* outer, pertoken_line line, uint32_t site);
void span_end(Span* span);

}  // namespace ptk::nif
