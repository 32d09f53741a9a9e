// Keeps first uses from blocking a normal scheduler. A thread's first record, a lane's first step and the like take
// the registry's lock, which others may hold for long, and a thread's first event needs a ring. So such a call
// reserves the lock without waiting, and moves to a dirty scheduler if it cannot, or if no ring is ready.
#pragma once

#include "runtime/metrics/histograms.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/segment/threads.hpp"
#include "terms.hpp"

namespace ptk::nif {

/// Whether a call is sure to take no lock on this thread.
using IsWarm = bool(ErlNifEnv* env, const ERL_NIF_TERM* arguments);

inline bool needs_ring() { return PERTOKEN_ON() && load_relaxed(runtime::thread_local_state.recording) == nullptr; }

inline bool never(ErlNifEnv* /*env*/, const ERL_NIF_TERM* /*arguments*/) { return false; }
inline bool while_off(ErlNifEnv* /*env*/, const ERL_NIF_TERM* /*arguments*/) { return !PERTOKEN_ON(); }
inline bool with_ring(ErlNifEnv* /*env*/, const ERL_NIF_TERM* /*arguments*/) { return !needs_ring(); }
inline bool with_slots(ErlNifEnv* /*env*/, const ERL_NIF_TERM* /*arguments*/) {
    return load_relaxed(pertoken_detail_slots) != nullptr;
}
inline bool with_block(ErlNifEnv* env, const ERL_NIF_TERM* arguments) {
    pertoken_histogram histogram{};
    return !decode(env, arguments[0], histogram) || runtime::has_block(histogram);
}

template <auto function>
ERL_NIF_TERM as_waiting_nif(ErlNifEnv* env, int /*count*/, const ERL_NIF_TERM* arguments) {
    // A call may take a lock of its own, which must come after this one on every path.
    const runtime::RegistryReservation reserved{true};
    const ERL_NIF_TERM result = call(function, env, arguments);
    if (PERTOKEN_ON()) runtime::make_spare_ring();
    return result;
}

/// Its ring may also have been refused for want of room, which will not be tried again.
inline bool can_have_ring() {
    const runtime::Thread* thread = runtime::thread_local_state.self;
    return !needs_ring() || (thread != nullptr && thread->ring_refused) || runtime::has_spare_ring({});
}

template <auto function, IsWarm is_warm>
ERL_NIF_TERM as_guarded_nif(ErlNifEnv* env, int count, const ERL_NIF_TERM* arguments) {
    if (is_warm(env, arguments)) return call(function, env, arguments);
    if (const runtime::RegistryReservation reserved{false};
        reserved && runtime::segment_if_made() != nullptr && can_have_ring()) {
        return call(function, env, arguments);
    }
    return enif_schedule_nif(env, "first_use", waits, as_waiting_nif<function>, count, arguments);
}

template <auto function, IsWarm is_warm>
constexpr ErlNifFunc guarded(const char* name) {
    return {name, arity_of(function), as_guarded_nif<function, is_warm>, normal};
}

}  // namespace ptk::nif
