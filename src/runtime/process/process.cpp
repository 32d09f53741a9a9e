#include "runtime/process/process.hpp"

#include <pertoken/pertoken.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "core/base/atomics.hpp"
#include "core/platform/platform.hpp"
#include "runtime/devices/queues.hpp"
#include "runtime/metrics/counters.hpp"
#include "runtime/metrics/gauges.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/requests.hpp"
#include "runtime/steps/steps.hpp"

int pertoken_detail_enabled = 0;

namespace ptk::runtime {

constinit Settings settings;

namespace {

constinit bool ever_enabled = false;
constinit std::array<uint64_t, loss_count> losses{};

bool switched_on(const char* name) {
    const char* value = platform::environment(name);
    const auto is = [value](const char* word) { return strcasecmp(value, word) == 0; };
    return !(is("") || is("0") || is("off") || is("false") || is("no"));
}

uint64_t number_from(const char* name, uint64_t otherwise, uint64_t least, uint64_t most) {
    const uint64_t value = std::strtoull(platform::environment(name), nullptr, 10);
    return value == 0 ? otherwise : std::clamp(value, least, most);
}

/// The child keeps the table, and so its handles, but none of the parent's totals or events.
void after_fork_in_child() {
    const KeepErrno kept;
    losses = {};
    if (reset_locks_in_child()) {
        forget_steps();
        forget_requests();
        forget_resets();
        forget_gauges();
        forget_queues();
        forget_threads();
        forget_segment();
    } else {
        store_relaxed(pertoken_detail_enabled, 0);
        blank_segment();
    }
    lower_lock_depth();
}

void start() {
    const Undisturbed undisturbed;
    settings.share = switched_on("PERTOKEN");
    settings.profile = switched_on("PERTOKEN_PROFILE");
    settings.share_with_group = switched_on("PERTOKEN_GROUP_READABLE");
    settings.step_on = switched_on("PERTOKEN_PRIVATE_STEP_ON");
    settings.every = static_cast<uint32_t>(number_from("PERTOKEN_EVERY", 1, 1, UINT32_MAX));
    settings.ring_bytes = std::bit_ceil(number_from("PERTOKEN_RING_KB", 4096, 4, 256 << 10)) << 10;
    read_segment_settings();
    start_clock();
    start_threads();
    pthread_atfork(close_registry_for_fork, reopen_registry_in_parent, after_fork_in_child);
    if (settings.share || settings.profile) store_relaxed(pertoken_detail_enabled, 1);
    store_relaxed(ever_enabled, settings.share || settings.profile);
}

// Runs before the host's own static constructors, so that pertoken_detail_enabled is already set when they run.
__attribute__((constructor(101))) void start_at_load() { ensure_started(); }

}  // namespace

void ensure_started() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

bool was_ever_enabled() {
    ensure_started();
    return load_relaxed(ever_enabled);
}

void lose(Loss loss, uint64_t amount) {
    const uint64_t total = __atomic_add_fetch(&losses[index_of(loss)], amount, __ATOMIC_SEQ_CST);
    SegmentHeader* header = segment_if_made();
    if (header == nullptr) return;
    uint64_t& shown = header->losses[index_of(loss)];
    uint64_t seen = load_relaxed(shown);
    while (seen < total &&
           !__atomic_compare_exchange_n(&shown, &seen, total, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

uint64_t lost(Loss loss) { return load_relaxed(losses[index_of(loss)]); }

}  // namespace ptk::runtime

const char* pertoken_version() { return PERTOKEN_VERSION; }

const char* pertoken_status_text(pertoken_status status) {
    constexpr std::array texts{"ok",
                               "an argument is invalid or out of range",
                               "not available",
                               "the name is taken by something of another kind",
                               "a limit was reached",
                               "pertoken was never enabled"};
    static_assert(texts.size() == PERTOKEN_NEVER_ENABLED + 1);
    return static_cast<size_t>(status) < texts.size() ? texts[status] : "unknown status";
}

void pertoken_set_enabled(bool enabled) {
    ptk::runtime::ensure_started();
    if (enabled) ptk::store_relaxed(ptk::runtime::ever_enabled, true);
    ptk::store_relaxed(pertoken_detail_enabled, enabled ? 1 : 0);
}

bool pertoken_enabled() {
    ptk::runtime::ensure_started();
    return PERTOKEN_ON();
}

pertoken_status pertoken_share() {
    int error = 0;
    {
        const ptk::runtime::RegistryLock lock;
        error = lock ? ptk::runtime::share_segment(lock) : EDEADLK;
        if (error == 0) {
            ptk::runtime::move_threads_to_segment(lock);
            ptk::runtime::move_gauges_to_segment(lock);
        }
    }
    if (error == 0) return PERTOKEN_OK;
    errno = error;
    return PERTOKEN_UNAVAILABLE;
}
