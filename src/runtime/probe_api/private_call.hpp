// How the runtime exports a call that is only for the probes of its own release.
//
// A probe may meet another release's runtime, when an engine brings its own libpertoken.so.1. So a private call's
// symbol ends in the release, and a probe refers to it weakly: against another runtime the call does nothing and
// returns zero. An ELF symbol version would keep them apart too, but the loader would then refuse to start the engine.
// For the same reason, a probe uses only those public calls that every release has.
#pragma once

#include <pertoken/pertoken.h>

/// Something that the report must tell the user. The same text is kept once. Every release has this call, so that a
/// probe can say that it has no other.
PERTOKEN_API void pertoken_detail_note(const char* text);

#define PTK_QUOTED(text) #text
#define PTK_SYMBOL_TEXT(prefix, name) PTK_QUOTED(prefix) #name "_" PERTOKEN_VERSION
#define PTK_PRIVATE_SYMBOL(name) __asm__(PTK_SYMBOL_TEXT(__USER_LABEL_PREFIX__, name))

#ifndef PTK_IS_PROBE

#define PTK_PRIVATE_CALL(Result, name, ...) PERTOKEN_API Result name(__VA_ARGS__) PTK_PRIVATE_SYMBOL(name)

#else

namespace ptk {

[[gnu::cold, gnu::noinline]] inline void note_other_release() {
    static constinit bool noted = false;
    if (__atomic_exchange_n(&noted, true, __ATOMIC_RELAXED)) return;
    pertoken_detail_note("The probes are of pertoken " PERTOKEN_VERSION
                         ", but the program loads the libpertoken.so.1 of another release, so they timed no ops. Use "
                         "that release's command, or have the program load this one's library.");
}

template <class Result, class... Arguments>
struct WeakCall {
    constexpr explicit WeakCall(Result (*bound)(Arguments...)) : function(bound) {}

    [[gnu::always_inline]] Result operator()(Arguments... arguments) const {
        if (function != nullptr) [[likely]] {
            return function(arguments...);
        }
        note_other_release();
        return Result();
    }

    Result (*function)(Arguments...);
};

}  // namespace ptk

#define PTK_PRIVATE_CALL(Result, name, ...)                                                       \
    PERTOKEN_API __attribute__((weak)) Result name##_bound(__VA_ARGS__) PTK_PRIVATE_SYMBOL(name); \
    constexpr ptk::WeakCall name { &name##_bound }

#endif
