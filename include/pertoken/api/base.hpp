// The switch, the clock and sharing.
#pragma once

#include <pertoken/abi/base.h>

// Files built with and without PERTOKEN_DISABLE may be linked together, so their inline code gets different names.
#ifdef PERTOKEN_DISABLE
#define PERTOKEN_DETAIL_VARIANT disabled
#else
#define PERTOKEN_DETAIL_VARIANT built
#endif

namespace pertoken {

using Ticks = pertoken_ticks;

enum class Status : uint8_t {
    ok = PERTOKEN_OK,
    invalid_argument = PERTOKEN_INVALID_ARGUMENT,
    unavailable = PERTOKEN_UNAVAILABLE,
    name_clash = PERTOKEN_NAME_CLASH,
    limit_reached = PERTOKEN_LIMIT_REACHED,
    never_enabled = PERTOKEN_NEVER_ENABLED,
};

/// A few words that say what a status means.
inline const char* describe(Status status) noexcept {
    return pertoken_status_text(static_cast<pertoken_status>(status));
}

/// Reads the clock.
inline Ticks now() noexcept { return pertoken_now(); }

/// Lets the pertoken command see this process. Slow. On false, errno says why.
inline bool share() noexcept { return pertoken_share() == PERTOKEN_OK; }

namespace detail {

/// Only this thread writes its slots, so a load and a store do the work of an atomic add.
inline void slot_add(uint32_t slot, uint64_t amount) noexcept {
    uint64_t* slots = __atomic_load_n(&pertoken_detail_slots, __ATOMIC_RELAXED);
    if (__builtin_expect(slots != nullptr, 1)) {
        __atomic_store_n(slots + slot, __atomic_load_n(slots + slot, __ATOMIC_RELAXED) + amount, __ATOMIC_RELAXED);
    } else {
        pertoken_detail_slot_add(slot, amount);
    }
}

}  // namespace detail

inline namespace PERTOKEN_DETAIL_VARIANT {

/// Whether steps, spans and counts are recorded: one relaxed load.
inline bool enabled() noexcept { return PERTOKEN_ON(); }

/// Turns steps, spans and counts on or off. They start off, unless the environment has PERTOKEN=1.
inline void set_enabled(bool on) noexcept {
    if (PERTOKEN_DETAIL_BUILT) pertoken_set_enabled(on);
}

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
