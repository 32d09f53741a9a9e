// What the runtime keeps once per process: its settings and its losses.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/vocabulary.hpp"
#include "runtime/process/locks.hpp"

namespace ptk::runtime {

struct Settings {
    bool share_with_group = false;  ///< PERTOKEN_GROUP_READABLE
    bool share = false;             ///< PERTOKEN, or pertoken_share()
    bool profile = false;           ///< PERTOKEN_PROFILE
    bool step_on = false;           ///< PERTOKEN_PRIVATE_STEP_ON: counts outside any step are recorded with their time
    uint32_t every = 1;             ///< PERTOKEN_EVERY: ops are timed on every Nth step
    uint64_t ring_bytes = 0;        ///< PERTOKEN_RING_KB
};
extern Settings settings;

/// Reads the environment, picks the clock and prepares for fork. Cheap after the first call.
void ensure_started();

bool was_ever_enabled();

/// Counts a loss. It takes no lock.
void lose(Loss loss, uint64_t amount = 1);
uint64_t lost(Loss loss);

inline std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace ptk::runtime
