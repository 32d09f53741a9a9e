#include "runtime/metrics/counters.hpp"

#include <pertoken/pertoken.h>

#include <array>
#include <pertoken/api/base.hpp>

#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

constinit std::array<uint64_t, max_slots> totals_at_reset{};
constinit bool any_reset = false;

}  // namespace

uint64_t total_since_reset(uint32_t slot) {
    if (slot == 0) return 0;
    // Pairs with the release in reset_slot, so that the total read next is at least this.
    const uint64_t start = load_acquire(totals_at_reset[slot]);
    return slot_total(slot) - start;
}

void reset_slot(uint32_t slot) {
    store_relaxed(any_reset, true);
    store_release(totals_at_reset[slot], slot_total(slot));
}

void forget_resets() {
    if (any_reset) totals_at_reset = {};
    any_reset = false;
}

}  // namespace ptk::runtime

void pertoken_counter_add(pertoken_counter counter, uint64_t amount) { pertoken::detail::slot_add(counter.id, amount); }
uint64_t pertoken_counter_value(pertoken_counter counter) { return ptk::runtime::total_since_reset(counter.id); }
void pertoken_counter_reset(pertoken_counter counter) { ptk::runtime::reset_slot(counter.id); }
