// The read tracker. A process waits for a ticket by receiving a message: blocking a dirty scheduler instead could take
// the last free one, which the read itself may need.
#pragma once

#include "core/platform/lock.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "steps.hpp"

namespace ptk::nif {

struct Waiter {
    ErlNifPid process;
    Waiter* next;
};

struct Ticket {
    pertoken_ticket* handle;
    Mutex mutex{};  ///< makes ending the read and telling its waiters one act
    Waiter* waiters = nullptr;

    ~Ticket() {
        while (waiters != nullptr) enif_free(std::exchange(waiters, waiters->next));
        pertoken_ticket_release(handle);
    }
};

inline pertoken_ticket* handle_of(const Ticket* ticket) { return ticket != nullptr ? ticket->handle : nullptr; }

inline Term read_tracker_register(ErlNifEnv* env, const char* name, uint32_t layers, std::span<const char*> kinds) {
    const pertoken_read_tracker_spec spec{sizeof spec, name, layers, kinds.data(), kinds.size()};
    pertoken_read_tracker tracker{};
    const pertoken_status status = pertoken_read_tracker_register(&spec, &tracker);
    return result(env, status, tracker);
}

inline pertoken_status read_tracker_use(Step* step, pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                        int64_t item, bool hit) {
    const Joined joined{step};
    return pertoken_read_tracker_use(tracker, layer, kind, item, hit);
}

inline Term ticket_create(ErlNifEnv* env, Step* step, pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                          pertoken_read_source source, uint64_t bytes, int64_t item) {
    const Joined joined{step};
    return make_resource<Ticket>(env, pertoken_ticket_create(tracker, layer, kind, source, bytes, item));
}

inline pertoken_status ticket_status(Ticket* ticket) { return pertoken_ticket_status(handle_of(ticket)); }
inline void ticket_begin(Ticket* ticket) { pertoken_ticket_begin(handle_of(ticket)); }

inline Term ticket_state(ErlNifEnv* env, Ticket* ticket) {
    constexpr std::array names{"pending", "completed", "failed"};
    return atom(env, names[pertoken_ticket_state(handle_of(ticket))]);
}

/// Sends `{:pertoken_read, ticket}` to each waiter.
inline void ticket_finish(ErlNifEnv* env, Ticket* ticket, int64_t read_bytes) {
    if (ticket == nullptr) return;
    const Locked lock{ticket->mutex};
    pertoken_ticket_finish(ticket->handle, read_bytes);
    while (Waiter* waiter = ticket->waiters) {
        const Term message = tuple(env, atom(env, "pertoken_read"), Term{enif_make_resource(env, ticket)});
        enif_send(env, &waiter->process, nullptr, message.raw);
        enif_free(std::exchange(ticket->waiters, waiter->next));
    }
}

/// If the read is pending, arranges a message to the calling process when it ends, and returns the current ticks.
/// Otherwise it returns 0.
inline uint64_t ticket_watch(ErlNifEnv* env, Ticket* ticket) {
    if (ticket == nullptr) return 0;
    const Locked lock{ticket->mutex};
    if (pertoken_ticket_state(ticket->handle) != PERTOKEN_READ_PENDING) return 0;
    void* memory = enif_alloc(sizeof(Waiter));
    if (memory == nullptr) return 0;
    ticket->waiters = new (memory) Waiter{{}, ticket->waiters};
    enif_self(env, &ticket->waiters->process);
    return pertoken_now().value;
}

inline void ticket_waited(Step* step, Ticket* ticket, uint64_t since) {
    if (handle_of(ticket) != nullptr) pertoken_private_record_wait(ticket->handle, Ticks{since}, if_open(step));
}

/// Whether the calling process was still waiting. If not, its message has been sent.
inline bool ticket_unwatch(ErlNifEnv* env, Ticket* ticket) {
    if (ticket == nullptr) return true;
    ErlNifPid self;
    enif_self(env, &self);
    const Locked lock{ticket->mutex};
    for (Waiter** link = &ticket->waiters; *link != nullptr; link = &(*link)->next) {
        if (enif_compare_pids(&(*link)->process, &self) != 0) continue;
        enif_free(std::exchange(*link, (*link)->next));
        return true;
    }
    return false;
}

}  // namespace ptk::nif
