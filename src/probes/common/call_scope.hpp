// Guards against re-entry. An engine's functions call each other, so one event may pass through several hooks, and only
// the outermost must record it.
#pragma once

#include <array>
#include <cstdint>

#include "common/symbols.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::probe {

/// Whether the hooks are to do more than pass calls on.
inline bool probing() { return PERTOKEN_ON() && engine_is_unique(); }

/// Marks a call for as long as it runs. `Call` lists the probe's kinds of call, and ends with `count`.
template <class Call>
class CallScope {
public:
    [[gnu::always_inline]] explicit CallScope(Call call) : index_(index_of(call)) {
        const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        outermost_ = frame >= open_calls.frames[index_] && probing();
        if (!outermost_) return;
        end_span();
        open_calls.frames[index_] = frame;
    }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope() {
        if (!outermost_) return;
        end_span();
        open_calls.frames[index_] = 0;
    }

    bool outermost() const { return outermost_; }
    /// Times the rest of the call.
    void begin_span(pertoken_site site) const { open_calls.spans[index_] = pertoken_span_begin(site); }
    void end_span() const { end_span(index_); }

    static bool inside(Call call) { return open_calls.frames[index_of(call)] != 0; }

    /// For the entry of a call that is never within another kind: any that seems open was left by an exception.
    static void forget_all_but(Call call) {
        for (size_t index = index_of(Call::count); index-- != 0;) {
            if (index == index_of(call)) continue;
            end_span(index);
            open_calls.frames[index] = 0;
        }
    }

private:
    struct OpenCalls {
        /// The stack frame of the outermost call of each kind, or 0. An exception of the host's may leave one set, so
        /// only a call that is deeper in the stack counts as nested.
        std::array<uintptr_t, index_of(Call::count)> frames;
        std::array<pertoken_span, index_of(Call::count)> spans;
    };
    /// A probe is loaded at start-up, so its thread-local storage is always static.
    [[gnu::tls_model("initial-exec")]] static constinit inline thread_local OpenCalls open_calls{};

    static void end_span(size_t index) {
        if (open_calls.spans[index].id != 0) pertoken_span_end(open_calls.spans[index]);
        open_calls.spans[index] = {};
    }

    size_t index_;
    bool outermost_;
};

}  // namespace ptk::probe
