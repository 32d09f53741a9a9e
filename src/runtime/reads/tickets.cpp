#include <pertoken/pertoken.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/platform/platform.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/reads/trackers.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/steps.hpp"

using namespace ptk;
using namespace ptk::runtime;

/// A ticket has a cache line of its own, since a waiter may poll it while neighbouring tickets are being written.
struct alignas(64) pertoken_ticket {
    uint64_t references;  ///< too wide to wrap, however many are leaked
    uint32_t state;       ///< a pertoken_read_state, release-stored once the totals hold the read
    uint16_t flags;
    uint16_t cell;
    const Tracker* tracker;  ///< null if it counts nothing
    uint64_t bytes;
    int64_t item;
    uint64_t step;
    uint64_t begin;
    pertoken_ticket* next_spare;
};

namespace {

static_assert(PERTOKEN_READ_PREFETCH + 1 == read_source_count && sizeof(pertoken_ticket) == 64);
static_assert(max_read_cells - 1 <= UINT16_MAX);

// Both flags are set by read-modify-writes of one word, so whichever of the finishing and the waiting thread comes
// second sees the other's flag.
constexpr uint16_t finishing = 1;
constexpr uint16_t awaited = 2;

constexpr uint32_t max_spare_tickets = 1024;
constexpr uint64_t longest_sleep_ns = 1'000'000'000;

pertoken_ticket* take_spare(Thread& self) {
    pertoken_ticket* ticket = self.spare_tickets;
    self.spare_tickets = ticket->next_spare;
    --self.spare_ticket_count;
    return ticket;
}

[[gnu::noinline]] void* allocate_ticket() {
    const KeepErrno kept;
    return std::aligned_alloc(alignof(pertoken_ticket), sizeof(pertoken_ticket));
}

void give_back(pertoken_ticket* ticket) {
    Thread* self = thread_local_state.self;
    if (self == nullptr || self->spare_ticket_count == max_spare_tickets) [[unlikely]] {
        return std::free(ticket);
    }
    ticket->next_spare = self->spare_tickets;
    self->spare_tickets = ticket;
    ++self->spare_ticket_count;
}

/// The calling thread's part of a cell, or null if there is no memory for one.
ReadCell* own_cell(const Tracker& tracker, uint32_t cell) {
    auto* cells = this_thread_block<ReadCell>(tracker.slot, tracker.shape.cell_count());
    return cells != nullptr ? cells + cell : nullptr;
}

inline void count_request(ReadCell& cell, uint64_t bytes) {
    add_owned(cell.requested_reads, 1);
    add_owned(cell.requested_bytes, bytes);
}

inline void count_read(ReadCell& cell, bool is_whole, uint64_t bytes, uint64_t ns) {
    add_owned(is_whole ? cell.completed_reads : cell.failed_reads, 1);
    add_owned(cell.read_bytes, bytes);
    add_owned(cell.read_ns, ns);
    if (ns > cell.longest_read_ns) store_relaxed(cell.longest_read_ns, ns);
}

/// The slow path of making a ticket, which handles every case. `tracker` is null for a ticket that counts nothing.
[[gnu::noinline]] pertoken_ticket* create_slow_path(const Tracker* tracker, uint16_t index, uint64_t bytes,
                                                    int64_t item) {
    if (ReadCell* cell = tracker != nullptr ? own_cell(*tracker, index) : nullptr) count_request(*cell, bytes);
    Thread* self = thread_local_state.self;
    void* memory = self != nullptr && self->spare_tickets != nullptr ? take_spare(*self) : allocate_ticket();
    if (memory == nullptr) {
        lose(Loss::table_full);
        return nullptr;
    }
    const uint64_t step = PERTOKEN_ON() ? pertoken_step_current().id : 0;
    return new (memory) pertoken_ticket{1, PERTOKEN_READ_PENDING, 0, index, tracker, bytes, item, step};
}

[[gnu::noinline, gnu::cold]] pertoken_ticket* create_uncounted(pertoken_read_tracker tracker, uint64_t bytes,
                                                               int64_t item) {
    ensure_started();
    // A zero handle comes from a registration that failed, and that loss has been counted already.
    if (tracker.id != 0) lose(Loss::invalid_argument);
    return create_slow_path(nullptr, 0, bytes, item);
}

void record_read(const pertoken_ticket& ticket, Ticks begin, Ticks end, uint64_t bytes) {
    const Interval interval{.site = site_of(*ticket.tracker, ticket.cell, ReadEvent::read),
                            .step = {step_is_open(ticket.step) ? ticket.step : 0},
                            .begin = begin,
                            .end = end,
                            .in_flight = true,
                            .bytes = bytes,
                            .item = std::max<int64_t>(ticket.item, -1)};
    pertoken_private_record_interval(&interval);
}

/// The slow path of finishing a ticket, which handles every case.
[[gnu::noinline]] void finish_slow_path(pertoken_ticket& ticket, int64_t read_bytes, Ticks end) {
    const uint32_t flags = __atomic_fetch_or(&ticket.flags, finishing, __ATOMIC_RELAXED);
    if ((flags & finishing) != 0) return;
    const auto bytes = static_cast<uint64_t>(std::max<int64_t>(read_bytes, 0));
    const bool is_whole = read_bytes >= 0 && bytes == ticket.bytes;
    if (ticket.tracker != nullptr) {
        const uint64_t begun = load_relaxed(ticket.begin);
        const Ticks begin = begun != 0 && ticks_between(Ticks{begun}, end) > 0 ? Ticks{begun} : end;
        if (ReadCell* cell = own_cell(*ticket.tracker, ticket.cell))
            count_read(*cell, is_whole, bytes, elapsed_ns(begin, end));
        if (PERTOKEN_ON()) record_read(ticket, begin, end, bytes);
    }
    store_release(ticket.state, is_whole ? PERTOKEN_READ_COMPLETED : PERTOKEN_READ_FAILED);
    // A waiter may have freed the ticket by now, but waking only uses the address.
    if ((flags & awaited) != 0) platform::wake_word(ticket.state);
}

[[gnu::noinline]] void finish_now(pertoken_ticket& ticket, int64_t read_bytes) {
    finish_slow_path(ticket, read_bytes, now());
}

[[gnu::noinline]] void finish_and_record_stall(pertoken_ticket& ticket, int64_t read_bytes) {
    const uint64_t begun = load_relaxed(ticket.begin);
    if (begun != 0 && (load_relaxed(ticket.flags) & finishing) == 0 && began_own_step())
        pertoken_private_record_wait(&ticket, Ticks{begun}, {});
    finish_now(ticket, read_bytes);
}

pertoken_read_state block_on(pertoken_ticket& ticket, uint64_t timeout_ns) {
    const bool will_be_woken = (__atomic_fetch_or(&ticket.flags, awaited, __ATOMIC_RELAXED) & finishing) == 0;
    const int64_t start_ns = monotonic_ns();
    pertoken_read_state state{};
    while ((state = pertoken_ticket_state(&ticket)) == PERTOKEN_READ_PENDING) {
        const auto waited_ns = static_cast<uint64_t>(monotonic_ns() - start_ns);
        if (waited_ns >= timeout_ns) break;
        // If the finishing thread set its flag first, it will not wake this one. It is only a few stores from done, so
        // spin briefly, and then take short sleeps in case it was descheduled.
        const uint64_t nap_ns = will_be_woken ? longest_sleep_ns : waited_ns > 2'000 ? 50'000 : 0;
        if (nap_ns != 0) platform::wait_on_word(ticket.state, state, std::min(nap_ns, timeout_ns - waited_ns));
    }
    return state;
}

}  // namespace

pertoken_ticket* pertoken_ticket_create(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind,
                                        pertoken_read_source source, uint64_t bytes, int64_t item) {
    const Tracker* found = find_tracker(tracker);
    if (found == nullptr || layer >= found->shape.layers || kind >= found->shape.kinds.size() ||
        static_cast<uint32_t>(source) >= read_source_count) {
        return create_uncounted(tracker, bytes, item);
    }
    const auto index = static_cast<uint16_t>(found->shape.index(layer, kind, source));
    // `self` is read before the cells. If a signal handler forks in between, the child then finds no cells and takes
    // the slow path.
    Thread* self = thread_local_state.self;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    auto* cells = block_if_made<ReadCell>(found->slot);
    if (cells == nullptr || self->spare_tickets == nullptr || PERTOKEN_ON()) [[unlikely]] {
        return create_slow_path(found, index, bytes, item);
    }
    count_request(cells[index], bytes);
    return new (take_spare(*self)) pertoken_ticket{1, PERTOKEN_READ_PENDING, 0, index, found, bytes, item};
}

pertoken_status pertoken_ticket_status(const pertoken_ticket* ticket) {
    if (ticket == nullptr) return PERTOKEN_UNAVAILABLE;
    return ticket->tracker != nullptr ? PERTOKEN_OK : PERTOKEN_INVALID_ARGUMENT;
}

void pertoken_ticket_retain(pertoken_ticket* ticket) {
    if (ticket != nullptr) __atomic_add_fetch(&ticket->references, 1, __ATOMIC_RELAXED);
}

void pertoken_ticket_release(pertoken_ticket* ticket) {
    if (ticket == nullptr) return;
    // If this is the last reference, no other thread can reach the ticket, so the atomic decrement is skipped.
    if (load_acquire(ticket->references) == 1 || __atomic_sub_fetch(&ticket->references, 1, __ATOMIC_ACQ_REL) == 0) {
        give_back(ticket);
    }
}

void pertoken_ticket_begin(pertoken_ticket* ticket) {
    if (ticket != nullptr) store_relaxed(ticket->begin, raw(now()));
}

void pertoken_ticket_finish(pertoken_ticket* ticket, int64_t read_bytes) {
    if (ticket == nullptr) return;
    // The usual case makes no call and so needs no stack frame: a whole read, with no waiter and no event.
    const bool is_usual = clock_source == ClockSource::cpu_counter && !PERTOKEN_ON() && ticket->tracker != nullptr &&
                          read_bytes >= 0 && static_cast<uint64_t>(read_bytes) == ticket->bytes;
    auto* cells = is_usual ? block_if_made<ReadCell>(ticket->tracker->slot) : nullptr;
    const uint64_t begun = load_relaxed(ticket->begin);
    if (cells == nullptr || begun == 0) [[unlikely]] {
        return finish_now(*ticket, read_bytes);
    }
    ReadCell& cell = cells[ticket->cell];
    const Ticks end = read_cpu_counter();
    const int64_t ticks = ticks_between(Ticks{begun}, end);
    uint16_t none = 0;
    if (ticks < 0 || !is_calibrated(end) ||
        !__atomic_compare_exchange_n(&ticket->flags, &none, finishing, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        [[unlikely]] {
        return finish_slow_path(*ticket, read_bytes, end);
    }
    const auto ns = static_cast<int64_t>(static_cast<double>(ticks) * last_ns_per_tick());
    count_read(cell, true, static_cast<uint64_t>(read_bytes), static_cast<uint64_t>(ns));
    store_release(ticket->state, PERTOKEN_READ_COMPLETED);
}

void pertoken_ticket_finish_blocking(pertoken_ticket* ticket, int64_t read_bytes) {
    if (PERTOKEN_ON() && ticket != nullptr) [[unlikely]] {
        return finish_and_record_stall(*ticket, read_bytes);
    }
    pertoken_ticket_finish(ticket, read_bytes);
}

int64_t pertoken_ticket_measure(pertoken_ticket* ticket, int64_t (*read)(void* context), void* context) {
    pertoken_ticket_begin(ticket);
    const int64_t read_bytes = read != nullptr ? read(context) : -1;
    pertoken_ticket_finish_blocking(ticket, read_bytes);
    return read_bytes;
}

pertoken_read_state pertoken_ticket_state(const pertoken_ticket* ticket) {
    return ticket != nullptr ? static_cast<pertoken_read_state>(load_acquire(ticket->state)) : PERTOKEN_READ_FAILED;
}

pertoken_read_state pertoken_ticket_wait(pertoken_ticket* ticket, uint64_t timeout_ns) {
    pertoken_read_state state = pertoken_ticket_state(ticket);
    if (state != PERTOKEN_READ_PENDING || timeout_ns == 0) return state;
    const Ticks begin = now();
    state = block_on(*ticket, timeout_ns);
    pertoken_private_record_wait(ticket, begin, {});
    return state;
}

void pertoken_private_record_wait(const pertoken_ticket* ticket, Ticks begin, pertoken_step step) {
    if (!PERTOKEN_ON()) return;
    const Ticks end = now();
    const pertoken_site site = ticket->tracker != nullptr ? site_of(*ticket->tracker, ticket->cell, ReadEvent::wait)
                                                          : pertoken_site_register(PERTOKEN_LINE_READ, "wait", -1);
    const Interval interval{
        .site = site, .step = step, .begin = begin, .end = end, .item = std::max<int64_t>(ticket->item, -1)};
    pertoken_private_record_interval(&interval);
}
